"""PostgreSQL's wire protocol, version 3: bytes to messages and back, with no I/O."""
