"""Objects, regions and brains (Ma, Zhan and Wang 2010, chapter 3)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
