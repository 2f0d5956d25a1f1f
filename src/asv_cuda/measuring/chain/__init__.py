"""Time a device function alone, in a chain where each call needs the last one's result."""
