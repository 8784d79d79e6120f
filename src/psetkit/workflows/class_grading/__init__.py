"""Grade a class, or check its drafts, and pass over what has not changed."""
