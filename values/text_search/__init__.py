"""Text search: documents as vectors of lexemes, queries, and the words of a text."""
