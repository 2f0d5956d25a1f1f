"""A suite with a case of each kind, whose work each commit sets in sizes.json."""
