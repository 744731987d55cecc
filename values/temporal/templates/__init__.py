"""Templates such as `YYYY-MM-DD`, by which `to_char` writes a time and `to_timestamp` reads one."""
