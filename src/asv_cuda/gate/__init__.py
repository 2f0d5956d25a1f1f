"""The pull-request gate: compare a branch with its merge base, and give a verdict."""
