"""Publish releases, forms and worked solutions in a folder that students can see."""
