"""Enforcing who may do what. `catalog/authority.py` works out who holds what."""
