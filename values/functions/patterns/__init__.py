"""Pattern matching: LIKE and regular expressions."""
