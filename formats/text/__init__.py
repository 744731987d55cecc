"""CSV, JSON and Excel, as people save them.

A format gives `Cells`: columns of strings. `reader.py` goes over all of a file's cells once to find
each column's type and spelling, and again to convert them. So no late row can prove a type wrong.
"""
