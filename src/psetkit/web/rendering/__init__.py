"""Notebook cells and outputs as HTML that can neither run script nor fetch anything."""
