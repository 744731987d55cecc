"""The listener, the wire protocol and authentication."""
