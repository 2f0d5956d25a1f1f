"""What `asv publish` writes: our overview page, and the data that asv-tachyon explores."""
