"""JSON. A json value is its text as given; a jsonb value is its text in normal form."""
