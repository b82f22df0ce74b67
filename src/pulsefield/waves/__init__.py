"""Auto-waves: shortest paths, mazes and tours (reconstructed from Ma, Zhan and Wang 2010, chapter 8)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
