"""The listener, PostgreSQL's protocol, and authentication."""

from .embedded.handle import Server, start
from .listener import running, serve
from .options import ServerOptions

__all__ = ["Server", "ServerOptions", "running", "serve", "start"]
