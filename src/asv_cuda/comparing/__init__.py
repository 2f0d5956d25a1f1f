"""Compare two subjects and give a verdict: for the gate, `compare`, `bisect` and `asv continuous`."""
