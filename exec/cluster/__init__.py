"""Carries the tasks of `exec/stages/` on Ray.

Ray ends a process that loses its cluster, and takes over signals. So only a child of the server
imports it: `link.py` starts that child, `driver.py` runs in it, and `actor.py` in each worker.
"""
