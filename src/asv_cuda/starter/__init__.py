"""`asv-cuda init`: what another repository needs to measure its own code."""
