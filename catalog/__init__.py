"""What objects exist, and how that is kept."""
