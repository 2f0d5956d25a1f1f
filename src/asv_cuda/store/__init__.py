"""The results folder: reading it strictly, and adding to it safely."""
