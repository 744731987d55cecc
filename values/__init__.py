"""Types, their values, and the functions on them."""
