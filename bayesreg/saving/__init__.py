"""A fit to a file, and back."""
