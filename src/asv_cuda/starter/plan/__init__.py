"""What the workflows decide before they measure. `asv-cuda ci` runs it."""
