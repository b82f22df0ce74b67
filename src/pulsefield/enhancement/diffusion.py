"""Splits a picture into what is worth amplifying and its noise, quickly, by edge-aware diffusion."""

from __future__ import annotations

from functools import cache

import numpy as np

from ..models import Model, Neuron, Value, kernels
from ..pictures.colour import OPPONENTS, mixed
from ..pictures.noise import draw_sample, fit_noise
from ..pipeline import Runner
from ..runtime.arrays import Array

BLUR = kernels.shells(1, 0.5, 0.25, centre=2, total=1)
_MOST_SIGMA = 0.03
_WINDOWS = 1200
"""Enough for one sigma. A larger sample would take longer than the rest of the work on a small picture."""
_SQUARES = np.array([[1, 1, -1, -1], [1, 1, 0, 0]]) / np.sqrt([[4], [2]])
"""The difference between two adjacent squares of four pixels, as filters along it and across it."""
_STEPS = 4
_BRIGHTNESS = {1: 3.5, 3: 2.2}
_COLOUR = {1: 6.0, 3: 5.0, 6: 3.0}
"""The distances of linked pixels, and the tolerance for each in sigmas. Colour has little detail."""
HALO = max(_COLOUR) * _STEPS + 1


@cache
def _shifts(ndim: int, distance: int) -> list[Array]:
    """Kernels that each read one neighbour along an axis."""
    shifts = []
    for axis in range(ndim):
        for end in (0, -1):
            shift = np.zeros([2 * distance + 1 if index == axis else 1 for index in range(ndim)])
            shift.flat[end] = 1
            shifts.append(shift)
    return shifts


class _Diffusion(Model):
    """Levels flow between neighbours that differ by no more than the noise would make them."""

    ndim: int = 2
    colour: bool = False
    sigma: Value = 0.01

    def start(self, n: Neuron) -> None:
        n.u = n.s
        # Judged by its own level, a lone speck would pass for an edge.
        n.guide = n.link(BLUR, n.s)

    def step(self, n: Neuron) -> None:
        flow, links = 0, _COLOUR if self.colour else _BRIGHTNESS
        for distance, tolerance in links.items():
            for shift in _shifts(self.ndim, distance):
                edge = (n.link(shift, n.guide) - n.guide) * (1 / (tolerance * self.sigma))
                openness = np.maximum(1 - edge * edge * 0.4, 0) ** 3
                flow = flow + (n.link(shift, n.u) - n.u) * openness
        n.u = n.guide = n.u + flow * (1 / (2 * self.ndim * len(links) + 1))
        n.y = n.u > n.s


def noise_sigmas(planes: Array, ends: tuple[float, float]) -> list[float]:
    """The sigma, from 0 to 1, of brightness and of any colour differences, faint or not.

    For correlated noise it is that of the white noise which differs as much between small squares, since
    the links judge levels that are already smoothed. It is never less than half the gap between levels,
    which would turn into bands.
    """
    sample, span = draw_sample(planes, _WINDOWS), ends[1] - ends[0]
    gaps = abs(np.diff(sample[..., 0, :]))
    if not gaps.any():
        return [0.0] * len(planes)
    noise = fit_noise(sample)
    passed = noise.passed(_SQUARES)
    share = (passed[:, 0, 1] + passed[:, 1, 0]) / 2
    sigmas = np.sqrt(noise.confidence * noise.variance(noise.level) * share) / span
    floor = min(float(gaps[gaps > 0].min()) / span, 1 / 255) / 2
    # Anything stronger is more likely the edges of a drawing on black.
    return [min(max(float(sigma), floor), _MOST_SIGMA) for sigma in sigmas]


def diffuse(stack: Array, sigmas: list[float], runner: Runner) -> Array:
    """Float32 planes without their noise."""
    if not all(sigmas):
        return stack
    channels = mixed(OPPONENTS, stack) if len(stack) == 3 else stack
    parts = [_diffused(channels[:1], sigmas[0], False, runner)]
    if len(stack) == 1:
        return parts[0]
    parts.append(_diffused(channels[1:], max(sigmas[1:]), True, runner))
    return mixed(OPPONENTS.T, np.concatenate(parts))


def _diffused(stack: Array, sigma: float, colour: bool, runner: Runner) -> Array:
    model = _Diffusion(ndim=stack.ndim - 1, colour=colour, sigma=sigma)
    return runner.run(model, stack, _STEPS, "state", border="mirror", batch_axis=0).state["u"]
