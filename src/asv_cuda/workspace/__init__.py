"""Where a subject is built and run. It gets its own copy of the repository's files, or it is refused."""
