"""Turn the masters of `otter assign` into ordinary ones. Nothing here runs a notebook, or needs otter."""
