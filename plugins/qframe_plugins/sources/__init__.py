"""Data sources: one module for each vendor or kind of file."""
