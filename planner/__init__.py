"""From SQL text to an optimized, typed plan."""
