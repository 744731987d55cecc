"""Scans, filters, joins and groups on integers, with numpy, one morsel of rows at a time.

A column is gathered only when something reads it, and only for the rows that are left by then.
Nothing here can fail on a value: whatever can is left to DataFusion.
"""
