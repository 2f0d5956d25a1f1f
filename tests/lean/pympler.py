"""Hides an optional package of asv_runner's, which would import NumPy in every process of every test."""

raise ImportError("no test has a mem_* benchmark")
