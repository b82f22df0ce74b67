from ..numpy_backend import advance
