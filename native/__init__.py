"""Machine code made from Python, and the threads that run it. It knows no SQL."""
