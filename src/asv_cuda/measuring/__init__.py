"""Timers, timing kernels, controls, peers and probes. Most of it needs a GPU to run, none to import."""
