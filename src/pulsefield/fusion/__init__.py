"""Makes one picture of several (Ma, Zhan and Wang 2010, chapter 6). The names are in `__init__.pyi`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
