"""Take samples from the sources of one subject or of two, in rounds and turns."""
