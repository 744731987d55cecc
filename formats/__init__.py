"""Reads and writes users' own files.

`fileset.py` is the way in for reading. `typed/` has the formats that state their types, and `text/`
those whose types must be worked out. `external.py` makes tables of them, for a server.
"""
