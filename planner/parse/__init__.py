"""From SQL text to our syntax tree."""
