"""Type rules: names, coercion, common types and the choice among overloads."""
