"""The rows of each system table, in a file per family. Every file here is loaded."""
