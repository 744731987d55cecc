"""Tables and materialized views: their columns, constraints and rows."""
