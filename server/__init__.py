"""The listener, PostgreSQL's protocol, and authentication."""

from .listener import running, serve
from .options import ServerOptions

__all__ = ["ServerOptions", "running", "serve"]
