"""Irregular segmented region coding (Ma, Zhan and Wang 2010, chapter 4). A reconstruction."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
