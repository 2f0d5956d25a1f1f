"""What the GPU did, on every stream, by its own timestamps."""
