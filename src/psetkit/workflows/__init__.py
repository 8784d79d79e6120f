"""psetkit's Python API, described in docs/api.md. The commands call these, so both have the same safeguards."""

import lazy_loader

# Each name in __init__.pyi is imported when it is first used, so that a light command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
