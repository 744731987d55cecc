"""Runs users' functions, procedures and triggers, whose statements a `Host` carries out."""

from .calls import call_procedure, invoke, run_block
from .host import Host, Request
from .triggers import fire

__all__ = ["Host", "Request", "call_procedure", "fire", "invoke", "run_block"]
