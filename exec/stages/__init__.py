"""Runs the stages of `planner/stages/`, a task at a time. It knows nothing of Ray."""
