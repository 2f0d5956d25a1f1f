"""Hides an optional package of asv_runner's, which would import NumPy in every process of every test."""

raise ImportError("a test with a mem_* benchmark puts the real one first")
