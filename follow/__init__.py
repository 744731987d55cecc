"""Another PostgreSQL: reading its schema, copying it, and comparing answers with it."""
