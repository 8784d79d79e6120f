"""Defaults that a command's help shows. This imports nothing, so that the help is quick."""

FURTHER_DRAWS = 3
"""How many further draws of a master's parameters are verified, unless more or fewer are asked for."""
