"""The rewrites, a file to a rule, and the driver that applies them."""
