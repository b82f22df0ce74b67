"""Removes impulses, Gaussian noise and photon noise (Ma, Zhan and Wang 2010, chapter 2)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
