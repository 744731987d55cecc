"""Lowers operators."""
