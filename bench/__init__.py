"""Benchmarks: Howdah over the wire, beside a peer in the same run."""
