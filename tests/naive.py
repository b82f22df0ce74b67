"""Slow, obvious loops: one neuron at a time, straight from the published equations.

Each neuron function takes the parameters `p`, the neuron's variables `v`, its stimulus and
`near(kernel, name)`, the weighted sum of a variable over its neighbours. It updates `v` in place.
"""

from math import exp
from types import SimpleNamespace

import numpy as np

from pulsefield.models.kernels import as_kernel


def inside(index, size, border):
    while not 0 <= index < size:
        if border == "zero":
            return None
        if border == "wrap":
            index += size if index < 0 else -size
        else:
            index = -index - 1 if index < 0 else 2 * size - 1 - index
    return index


def correlate_at(values, weights, at, border):
    total = 0.0
    for cell in np.ndindex(weights.shape):
        place = tuple(
            inside(a + c - side // 2, size, border)
            for a, c, side, size in zip(at, cell, weights.shape, values.shape, strict=True)
        )
        if None not in place:
            total += weights[cell] * values[place]
    return total


def correlate(values, weights, border):
    sums = [correlate_at(values, weights, at, border) for at in np.ndindex(values.shape)]
    return np.reshape(sums, values.shape)


def fall(p, e, factor):
    return factor * e if p.delta_e is None else e - p.delta_e


def eckhorn(p, v, s, near):
    v.f = v.f * exp(-1 / p.tau_f) + p.v_f * near(p.m, "s")
    v.l = v.l * exp(-1 / p.tau_l) + p.v_l * near(p.w)
    v.u = v.f * (1 + p.beta * v.l)
    v.e = fall(p, v.e, exp(-1 / p.tau_e)) + p.v_e * v.y
    v.y = v.u > v.e + p.offset


def pcnn(p, v, s, near, output="y"):
    v.f = exp(-p.alpha_f) * v.f + p.v_f * near(p.m, output) + s
    v.l = exp(-p.alpha_l) * v.l + p.v_l * near(p.w, output)
    v.u = v.f * (1 + p.beta * v.l)
    v.e = fall(p, v.e, exp(-p.alpha_e)) + p.v_e * getattr(v, output)
    v.y = v.u > v.e


def ccnn(p, v, s, near):
    pcnn(p, v, s, near, "out")
    v.out = 1 / (1 + exp(-(v.u - v.e)))
    v.total += v.out
    v.y = v.out > 0.5


def icm(p, v, s, near):
    v.f = p.f * v.f + s + near(p.w)
    v.e = fall(p, v.e, p.g) + p.h * v.y
    v.y = v.f > v.e


def scm(p, v, s, near):
    v.u = p.f * v.u + s + p.beta * s * near(p.w)
    v.e = fall(p, v.e, p.g) + p.h * v.y
    v.y = v.u > v.e


def m_pcnn(p, v, s, near):
    v.u = np.prod([1 + p.beta * (each + p.v_l * near(p.w)) for each in s]) + p.sigma
    v.e = fall(p, v.e, exp(-p.alpha_e)) + p.v_e * v.y
    v.y = v.u > v.e
    if v.y and not v.fired:
        v.out = v.u


def dual_channel(p, v, s, near):
    surround = p.v_l * near(p.w)
    v.u = (1 + p.beta_a * (s[0] + surround)) * (1 + p.beta_b * (s[1] + surround)) + p.sigma
    v.e = p.v_e if v.y else fall(p, v.e, exp(-p.alpha_e))
    v.y = v.u > v.e
    if v.y and not v.fired:
        v.out = v.u - p.sigma - surround - 1


def simplified(p, v, s, near):
    v.l = near(p.w)
    v.u = s * (1 + p.beta * v.l)
    v.e = fall(p, v.e, exp(-p.alpha_e)) + p.v_e * v.y
    v.y = v.u > v.e


def unit_linking(p, v, s, near):
    simplified(p, v, s, lambda w: 1 if near(w) > 0 else 0)


def pcnnni(p, v, s, near):
    v.u = s + p.f * v.u
    v.e = fall(p, v.e, p.g)
    v.y = not v.fired and (v.u > v.e or v.e < p.floor)


def spcnn(p, v, s, near):
    v.u = exp(-p.alpha_f) * v.u + abs(s) * (1 + p.beta * p.v_l * near(p.w))
    v.e = exp(-p.alpha_e) * v.e + p.v_e * v.y
    v.y = v.u > v.e


def flm(p, v, s, near):
    s, k = s + p.floor, near(p.w)
    v.u = p.f * v.u + s + p.alpha * k + p.beta * s * (k - p.d)
    v.e = p.g * v.e + p.h * v.y
    v.y = v.u > v.e


NEURONS = {
    "Eckhorn": eckhorn,
    "PCNN": pcnn,
    "CCNN": ccnn,
    "ICM": icm,
    "SCM": scm,
    "MPCNN": m_pcnn,
    "DualChannel": dual_channel,
    "Simplified": simplified,
    "UnitLinking": unit_linking,
    "PCNNNI": pcnnni,
    "SPCNN": spcnn,
    "PAPCNN": spcnn,
    "FLM": flm,
}


def flm_parameters(s):
    laplacian = np.array([[1, 4, 1], [4, -20, 4], [1, 4, 1]]) / 6
    bell = np.exp(-(np.arange(-3, 4) ** 2) / 2)
    gaussian = np.outer(bell, bell) / bell.sum() ** 2
    return {
        "e0": 1 + correlate(s, laplacian, "mirror"),
        "f": correlate(0.75 * np.exp(-(s**2) / 0.16) + 0.05, gaussian, "mirror"),
    }


def run(model, stimulus, steps, border="zero", fire_once=False, fast_linking=False):
    """The pulse images, and the variables after the last step."""
    neuron, parameters = NEURONS[type(model).__name__], model.parameters
    s = np.stack(stimulus, axis=-1) if isinstance(stimulus, list) else stimulus
    shape = s.shape[:-1] if isinstance(stimulus, list) else s.shape
    if neuron is flm:
        parameters |= flm_parameters(s + model.floor)
    state = {name: np.zeros(shape) for name in ("f", "l", "u", "e", "y", "out", "total", "fired")}
    state["e"] += parameters["e0"]

    def sweep(heard):
        new = {name: values.copy() for name, values in state.items()}
        for at in np.ndindex(shape):
            p = {k: v[at] if isinstance(v, np.ndarray) else v for k, v in parameters.items()}
            v = SimpleNamespace(**{name: values[at] for name, values in state.items()})

            def near(kernel, name="y", at=at):
                values = (state | {"y": heard, "s": s})[name]
                return correlate_at(values, as_kernel(kernel).weights(len(shape)), at, border)

            neuron(SimpleNamespace(**p), v, s[at], near)
            v.y = v.y and not (fire_once and v.fired)
            for name in new:
                new[name][at] = getattr(v, name)
        return new

    pulses = []
    for _ in range(steps):
        new = sweep(state["y"])
        while fast_linking:
            wave, new = new["y"], sweep(new["y"])
            new["y"] = np.maximum(new["y"], wave)
            if np.array_equal(new["y"], wave):
                break
        state = new | {"fired": np.maximum(state["fired"], new["y"])}
        pulses.append(state["y"] > 0)
    return np.array(pulses), state
