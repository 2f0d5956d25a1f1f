"""Estimate how often the gate would be wrong on a machine."""
