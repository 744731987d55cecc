"""The typed plan: immutable trees of operators and expressions."""
