"""A server inside a Python program, and what the program adds to it."""
