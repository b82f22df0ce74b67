"""The peer: each model as people write it by hand, in float32 with `scipy.ndimage.correlate`.

Every loop takes a model with its parameters filled in, and returns the pulse count.
"""

import numpy as np
from scipy import ndimage

F = np.float32


def decay(alpha):
    return F(np.exp(-alpha))


def linker(kernel, s, batch=False):
    weights = kernel.weights(s.ndim - batch)
    weights = weights[None] if batch else weights
    return lambda y: ndimage.correlate(y, weights, mode="constant")


def counted(step, s, steps, *start):
    """Run `step(y, *variables) -> (y, *variables)`."""
    count, y, variables = np.zeros_like(s), np.zeros_like(s), [np.full_like(s, value) for value in start]
    for _ in range(steps):
        y, *variables = step(y, *variables)
        y = y.astype(F)
        count += y
    return count


def pcnn(p, s, steps, batch=False):
    link = linker(p.w, s, batch)

    def step(y, feed, linking, e):
        k = link(y)
        feed = decay(p.alpha_f) * feed + p.v_f * k + s
        linking = decay(p.alpha_l) * linking + p.v_l * k
        e = decay(p.alpha_e) * e + p.v_e * y
        return feed * (1 + p.beta * linking) > e, feed, linking, e

    return counted(step, s, steps, 0, 0, p.e0)


def ccnn(p, s, steps):
    link = linker(p.w, s)

    def step(y, feed, linking, e, out):
        k = link(out)
        feed = decay(p.alpha_f) * feed + p.v_f * k + s
        linking = decay(p.alpha_l) * linking + p.v_l * k
        e = decay(p.alpha_e) * e + p.v_e * out
        out = 1 / (1 + np.exp(e - feed * (1 + p.beta * linking)))
        return out > 0.5, feed, linking, e, out

    return counted(step, s, steps, 0, 0, p.e0, 0)


def eckhorn(p, s, steps):
    link, drive = linker(p.w, s), p.v_f * linker(p.m, s)(s)

    def step(y, feed, linking, e):
        feed = decay(1 / p.tau_f) * feed + drive
        linking = decay(1 / p.tau_l) * linking + p.v_l * link(y)
        e = decay(1 / p.tau_e) * e + p.v_e * y
        return feed * (1 + p.beta * linking) > e, feed, linking, e

    return counted(step, s, steps, 0, 0, p.e0)


def two_variables(activity, factor, jump, p, s, steps):
    link = linker(p.w, s)

    def step(y, u, e):
        u, e = activity(u, link(y)), factor * e + jump * y
        return u > e, u, e

    return counted(step, s, steps, 0, p.e0)


def icm(p, s, steps):
    return two_variables(lambda u, k: p.f * u + s + k, p.g, p.h, p, s, steps)


def scm(p, s, steps):
    return two_variables(lambda u, k: p.f * u + s * (1 + k), p.g, p.h, p, s, steps)


def simplified(p, s, steps):
    return two_variables(lambda u, k: s * (1 + p.beta * k), decay(p.alpha_e), p.v_e, p, s, steps)


def unit_linking(p, s, steps):
    return two_variables(lambda u, k: s * (1 + F(p.beta) * (k > 0)), decay(p.alpha_e), p.v_e, p, s, steps)


def spcnn(p, s, steps):
    p = p.replace(**p.automatic(s))
    f = decay(p.alpha_f)
    return two_variables(lambda u, k: f * u + s * (1 + p.beta * k), decay(p.alpha_e), p.v_e, p, s, steps)


def flm(p, s, steps):
    s = s + F(p.floor)
    f = ndimage.gaussian_filter(0.75 * np.exp(-s * s / 0.16) + 0.05, 1, radius=3)
    p = p.replace(e0=1 + ndimage.correlate(s, np.array([[1, 4, 1], [4, -20, 4], [1, 4, 1]]) / 6))
    return two_variables(lambda u, k: f * u + s + p.alpha * k + p.beta * s * (k - p.d), p.g, p.h, p, s, steps)


def m_pcnn(p, channels, steps):
    a, b = channels

    def activity(u, k):
        k *= p.v_l
        return (1 + p.beta * (a + k)) * (1 + p.beta * (b + k)) + p.sigma

    return two_variables(activity, decay(p.alpha_e), p.v_e, p, a, steps)


def dual_channel(p, channels, steps):
    a, b = channels
    link = linker(p.w, a)

    def step(y, e):
        k, e = p.v_l * link(y), np.where(y > 0, F(p.v_e), decay(p.alpha_e) * e)
        return (1 + p.beta_a * (a + k)) * (1 + p.beta_b * (b + k)) + p.sigma > e, e

    return counted(step, a, steps, p.e0)


def pcnnni(p, s, steps):
    def step(y, u, e, fired):
        u, e, fired = p.f * u + s, p.g * e, fired + y
        return ((u > e) | (e < p.floor)) & (fired == 0), u, e, fired

    return counted(step, s, steps, 0, p.e0, 0)


def tiring(p, s, steps):
    link = linker(p.w, s)

    def step(y, fatigue, e):
        fatigue, e = p.recovery * fatigue + y, decay(p.alpha_e) * e + p.v_e * y
        return s * (1 + p.beta * link(y)) / (1 + fatigue) > e, fatigue, e

    return counted(step, s, steps, 0, p.e0)


BY_MODEL = {
    "Eckhorn": eckhorn,
    "PCNN": pcnn,
    "ICM": icm,
    "SCM": scm,
    "MPCNN": m_pcnn,
    "DualChannel": dual_channel,
    "UnitLinking": unit_linking,
    "Simplified": simplified,
    "PCNNNI": pcnnni,
    "SPCNN": spcnn,
    "PAPCNN": spcnn,
    "FLM": flm,
    "CCNN": ccnn,
    "Tiring": tiring,
}
