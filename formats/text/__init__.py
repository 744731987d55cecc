"""CSV, JSON lines and Excel, as people save them.

A format gives `Cells`: columns of strings. `reader.py` goes over all of them once to find each
column's type and spelling, and again to convert them. So no late row can prove a guess wrong.
"""
