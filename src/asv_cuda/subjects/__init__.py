"""What is compared: a commit, the working tree or a bare command, and how to build and run it."""
