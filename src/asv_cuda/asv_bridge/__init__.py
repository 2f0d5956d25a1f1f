"""The adapter to asv: its dictionaries, files, environments and scripts go in, and the model comes out."""
