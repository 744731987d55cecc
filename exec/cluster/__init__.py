"""Runs the stages of `planner/stages/` on the workers of a Ray cluster.

`coordinator.py` is the server's side, and `worker.py` a worker's. They exchange `messages.py`.

Ray ends a process that loses its cluster, and takes over signals. So only a child of the server
imports it: `link.py` starts that child, `driver.py` runs in it, and `actor.py` in each worker.
"""
