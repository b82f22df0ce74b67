"""Each metric against a slow, literal version of its definition."""

import numpy as np
import pytest
from scipy import ndimage, signal, stats
from skimage import data

import pulsefield as pf
from pulsefield import metrics

OF_THREE = [
    getattr(metrics, name) for name in ("mutual_information", "q_mi", "q_abf", "q_y", "q_cb", "vif", "scd")
]


@pytest.fixture(scope="module")
def trio():
    a, b = data.camera()[100:148, 200:253], data.gravel()[:48, :53]
    b = np.where(np.arange(53) < 25, ndimage.gaussian_filter(a, 0.6), b)
    return [full(picture).astype(np.uint8) for picture in (a, b, 0.6 * a + 0.4 * b)]


def full(x):
    return np.floor((x - x.min()) / np.ptp(x) * 255 + 0.5)


def window(size, sigma):
    weights = np.exp(-(np.hypot(*np.mgrid[:size, :size] - size // 2) ** 2) / (2 * sigma**2))
    return weights / weights.sum()


def local(x, y, weights):
    """The means, variances and covariance of every window."""
    p, q = (np.lib.stride_tricks.sliding_window_view(each * 1.0, weights.shape) for each in (x, y))
    mp, mq = ((each * weights).sum((2, 3), keepdims=True) for each in (p, q))
    second = ((d * weights).sum((2, 3)) for d in ((p - mp) ** 2, (q - mq) ** 2, (p - mp) * (q - mq)))
    return mp[..., 0, 0], mq[..., 0, 0], *second


def test_information(trio):
    *sources, fused = trio
    h = [stats.entropy(np.bincount(each.ravel()), base=2) for each in trio]
    joint = [np.histogram2d(each.ravel(), fused.ravel(), range(257))[0].ravel() for each in sources]
    shared = [h[at] + h[2] - stats.entropy(joint[at], base=2) for at in (0, 1)]
    assert metrics.entropy(fused) == pytest.approx(h[2])
    assert metrics.mutual_information(*trio) == pytest.approx(sum(shared))
    assert metrics.q_mi(*trio) == pytest.approx(sum(2 * shared[at] / (h[at] + h[2]) for at in (0, 1)))


def test_q_abf(trio):
    sobel, kept, total = np.outer([1, 2, 1], [-1, 0, 1]), 0, 0
    slopes = [[signal.correlate2d(each * 1.0, k, "same") for k in (sobel, sobel.T)] for each in trio]
    for at in np.ndindex(trio[0].shape):
        *sources, (gf, af) = [
            (max(np.hypot(x[at], y[at]), 1e-5), np.arctan(y[at] / (x[at] or 1e-5))) for x, y in slopes
        ]
        for g, angle in sources:
            strength = 0.9994 / (1 + np.exp(-15 * (min(g, gf) / max(g, gf) - 0.5)))
            kept += g * strength * 0.9879 / (1 + np.exp(-22 * (0.2 - abs(angle - af) / (np.pi / 2))))
            total += g
    assert metrics.q_abf(*trio) == pytest.approx(kept / total)


def test_q_y(trio):
    def ssim(x, y):
        mx, my, vx, vy, cov = local(x, y, window(7, 1.5))
        return 4 * mx * my * cov / ((mx**2 + my**2) * (vx + vy)), vx / (vx + vy)

    a, b, fused = trio
    (between, share), with_a, with_b = ssim(a, b), ssim(a, fused)[0], ssim(b, fused)[0]
    expected = np.where(between >= 0.75, share * with_a + (1 - share) * with_b, np.maximum(with_a, with_b))
    assert metrics.q_y(*trio) == pytest.approx(expected.mean())


def test_q_cb(trio):
    def contrast(x):
        v, u = np.meshgrid(*(np.fft.fftshift(np.fft.fftfreq(n)) * 2 * n / 30 for n in x.shape), indexing="ij")
        csf = np.exp(-((np.hypot(u, v) / 15.3870) ** 2)) - 0.7622 * np.exp(-((np.hypot(u, v) / 1.3456) ** 2))
        seen = np.fft.ifft2(np.fft.ifftshift(np.fft.fftshift(np.fft.fft2(x)) * csf)).real
        squares = (np.mgrid[-15:16, -15:16] ** 2).sum(axis=0)
        near, far = (
            signal.convolve2d(seen, np.exp(-squares / (2 * s * s)) / (2 * np.pi * s * s), "same")
            for s in (2, 4)
        )
        c = np.abs(near / far - 1)
        return c**3 / (c**2 + 0.0001)

    a, b, fused = map(contrast, trio)
    expected = sum(x**2 / (a**2 + b**2) * np.minimum(x / fused, fused / x) for x in (a, b))
    assert metrics.q_cb(*trio) == pytest.approx(expected.mean())


def test_vif(trio):
    def fidelity(x, y):
        top = bottom = 0
        for size in (17, 9, 5, 3):
            weights = window(size, size / 5)
            if size != 17:
                x, y = (signal.convolve2d(each, weights, "valid")[::2, ::2] for each in (x, y))
            _, _, vx, vy, cov = local(x, y, weights)
            gain = np.where(cov < 0, 0, cov / vx)
            top += np.log10(1 + gain**2 * vx / (vy - gain * cov + 2)).sum()
            bottom += np.log10(1 + vx / 2).sum()
        return top / bottom

    assert metrics.vif(*trio) == pytest.approx(fidelity(trio[0], trio[2]) + fidelity(trio[1], trio[2]))


def test_scd(trio):
    a, b, fused = (each.ravel() * 1.0 for each in trio)
    assert metrics.scd(*trio) == pytest.approx(
        np.corrcoef(fused - b, a)[0, 1] + np.corrcoef(fused - a, b)[0, 1]
    )


@pytest.mark.parametrize("metric", OF_THREE)
def test_order_units_colour_and_slices_do_not_matter(trio, metric):
    a, b, fused = trio
    expected = pytest.approx(metric(a, b, fused))
    assert metric(b, a, fused) == expected
    assert metric(a / 255, b.astype(np.int16) * 16 - 1000, fused.astype(np.uint16) * 257) == expected
    assert metric(np.dstack([a] * 3), b, np.dstack([fused] * 3)) == expected
    assert metric(*(np.stack([each, each]) for each in trio)) == expected


@pytest.mark.parametrize("metric", OF_THREE)
def test_flat_pictures_have_a_score_and_unequal_ones_an_error(trio, metric):
    for level in (0, 9):
        assert np.isfinite(metric(*[np.full((48, 48), level, np.uint8)] * 3))
    with pytest.raises(pf.InputError, match="one size"):
        metric(trio[0], trio[1].T, trio[2])


@pytest.mark.parametrize("metric", [metrics.q_y, metrics.vif])
def test_windows_must_fit(metric):
    with pytest.raises(pf.InputError, match="at least"):
        metric(*[np.eye(5)] * 3)


@pytest.mark.parametrize("metric", OF_THREE)
def test_bit_depth_does_not_matter_at_low_contrast(trio, metric):
    a, b, fused = (each // 5 + 10 for each in trio)
    expected = metric(a, b, fused)
    for deep in (lambda x: x * np.uint16(257), lambda x: x / np.float32(255), np.float32):
        assert metric(a, b, deep(fused)) == metric(deep(a), deep(b), fused) == expected
        assert metric(deep(a), b, deep(fused)) == expected
        assert metrics.entropy(deep(fused)) == metrics.entropy(fused)
    unrounded = fused + np.random.default_rng(0).uniform(-0.4, 0.4, fused.shape)
    assert metric(a, b, unrounded / 255) == metric(a, b, (unrounded * 257).astype(np.uint16)) == expected
    a, b, fused = (each * np.uint16(13) + 5 for each in trio)
    assert metric(a, b, fused / 4095) == pytest.approx(metric(a, b, fused), rel=1e-3)
