"""Verify masters over their draws and forms, and release them."""
