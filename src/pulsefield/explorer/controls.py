"""What the page needs to draw a model's controls."""

from __future__ import annotations

import inspect
from typing import Any

from ..models import BY_NAME, Kernel, Model

# Meaning, and the slider's lowest value, highest value and step. Any other value can be typed.
_SLIDERS: dict[str, tuple[str, float, float, float]] = {
    "alpha_f": ("feeding decay", 0, 3, 0.01),
    "alpha_l": ("linking decay", 0, 3, 0.01),
    "alpha_e": ("threshold decay", 0, 2, 0.01),
    "tau_f": ("feeding time", 0.1, 20, 0.1),
    "tau_l": ("linking time", 0.1, 20, 0.1),
    "tau_e": ("threshold time", 0.1, 20, 0.1),
    "v_f": ("feeding gain", 0, 1, 0.01),
    "v_l": ("linking gain", 0, 2, 0.01),
    "v_e": ("threshold jump", 0, 50, 0.1),
    "h": ("threshold jump", 0, 50, 0.1),
    "beta": ("linking strength", 0, 2, 0.01),
    "f": ("activity kept", 0, 1, 0.01),
    "g": ("threshold kept", 0.5, 1, 0.001),
    "e0": ("first threshold", 0, 5, 0.01),
    "delta_e": ("linear fall instead", 0, 1, 0.005),
    "offset": ("threshold at rest", 0, 1, 0.01),
    "floor": ("lets black fire", 0, 0.5, 0.001),
    "sigma": ("activity offset", -2, 1, 0.01),
    "alpha": ("feeding strength", 0, 0.2, 0.001),
    "d": ("global inhibition", 0, 8, 0.05),
}
_PLACES = {"beta": -1, "e0": 1, "delta_e": 1}  # the most telling first, the rarely changed last
_KERNELS = {"m": "feeding kernel", "w": "linking kernel"}

MODELS = {name: model for name, model in BY_NAME.items() if model.channels in (1, None)}
"""Those that can run on one picture."""


def describe(kind: type[Model]) -> dict[str, Any]:
    parameters = kind().parameters
    order = sorted(parameters, key=lambda name: _PLACES.get(name, 0))
    return {
        "about": inspect.cleandoc(kind.__doc__ or "").partition("\n")[0],
        "until_fired": kind.until_fired,
        "sliders": [_slider(name, parameters[name]) for name in order if kind.is_numeric(name)],
        "kernels": [
            {"name": name, "meaning": _KERNELS.get(name, ""), "default": value.name}
            for name, value in parameters.items()
            if isinstance(value, Kernel)
        ],
    }


def _slider(name: str, default: float | None) -> dict[str, Any]:
    meaning, least, most, step = _SLIDERS.get(name, ("", 0, 1, 0.01))
    if default is not None and default > most:
        most, step = 2 * default, default / 100
    return {"name": name, "meaning": meaning, "default": default, "min": least, "max": most, "step": step}
