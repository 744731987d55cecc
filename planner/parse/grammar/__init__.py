"""PostgreSQL's grammar: a function per production, which takes the parser and gives a node."""
