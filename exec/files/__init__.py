"""Files outside the data directory."""
