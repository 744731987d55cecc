"""The functions of the built-in extensions, which a database has after CREATE EXTENSION."""
