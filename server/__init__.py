"""The listener, PostgreSQL's protocol, and authentication."""

from .listener import ServerOptions, running, serve

__all__ = ["ServerOptions", "running", "serve"]
