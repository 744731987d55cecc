"""The JSON in which objects and values are stored. Every later release must read it."""
