"""Circuits for FPGAs, made from a model's `step`, and their bit-exact twins in software."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
