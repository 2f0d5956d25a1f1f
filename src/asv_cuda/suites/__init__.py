"""Benchmarks as sources of values. A fresh process measures each of our cases once a round."""
