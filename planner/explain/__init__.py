"""EXPLAIN's description of a plan, and its text, JSON, XML and YAML forms."""
