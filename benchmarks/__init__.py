"""What is measured: thin asv classes, one file a family."""
