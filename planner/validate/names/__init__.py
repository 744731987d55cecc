"""What names mean: scopes, namespaces, and the lookup of columns in them."""
