"""Runs the stages of `planner/stages/` on workers. It knows nothing of Ray: see `exec/cluster/`.

`coordinator.py` is the server's side, and `worker.py` a worker's. They exchange `messages.py`.
"""
