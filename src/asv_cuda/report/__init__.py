"""What a comparison found, as a list of sections that each format renders."""
