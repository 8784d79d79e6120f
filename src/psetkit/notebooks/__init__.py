"""Notebooks as data: reading them, analysing their code, and turning masters into releases."""
