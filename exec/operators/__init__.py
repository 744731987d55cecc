"""The executor: it runs a physical plan."""
