"""The marking page, feedback pages and the class report, and the rendering that they share."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
