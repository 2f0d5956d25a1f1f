"""What this machine has, and what goes on around a measurement."""
