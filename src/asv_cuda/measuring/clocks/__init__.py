"""Prove the clocks that every device-side figure rests on."""
