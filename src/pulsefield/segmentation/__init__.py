"""Separates objects from their background (Ma, Zhan and Wang 2010, chapter 3)."""

from .methods import DEFAULT_METHOD, METHODS, segment

__all__ = ["DEFAULT_METHOD", "METHODS", "segment"]
