"""The statements that a session carries out itself, in a file per family."""
