"""The SQL/JSON path language: its tree and its text."""
