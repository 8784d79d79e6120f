"""A course folder: its settings, paths, data and submitted files."""
