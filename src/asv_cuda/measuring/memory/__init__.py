"""The latency of a load at every level of memory, and of a message between peers."""
