"""SQL values in generated code: their forms, keys and columns, and what a compiled call sees."""
