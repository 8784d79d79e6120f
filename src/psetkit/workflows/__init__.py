"""The instructor's side: prove an assignment sound, and release it."""
