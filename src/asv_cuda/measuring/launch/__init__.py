"""Time each stage of a launch."""
