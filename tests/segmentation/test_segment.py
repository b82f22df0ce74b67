import numpy as np
import pytest
from skimage import data, filters

import pulsefield as pf
from pulsefield.pictures import to_stimulus
from pulsefield.segmentation import METHODS, entropy

every_method = pytest.mark.parametrize("method", METHODS)
COINS = data.coins()[::3, ::3]


def noisy_ball(shape):
    """A ball that fills about half the space, as maximum entropy needs."""
    squares = sum(
        np.square(axis) for axis in np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    )
    truth = squares < np.median(squares)
    return 0.3 + 0.4 * truth + np.random.default_rng(0).normal(0, 0.03, shape), truth


@every_method
@pytest.mark.parametrize("shape", [(200,), (40, 50), (12, 20, 22)])
def test_finds_bright_and_dark_objects(method, shape):
    image, truth = noisy_ball(shape)
    mask = pf.segment(image, method)
    assert mask.dtype == bool
    assert (mask == truth).mean() > 0.99
    assert (pf.segment(1 - image, method, "dark") == truth).mean() > 0.99


@every_method
@pytest.mark.parametrize("name", ["camera", "coins", "text", "cell", "moon"])
def test_the_mask_is_the_bright_side(method, name):
    image = getattr(data, name)()[::4, ::4]
    mask = pf.segment(image, method)
    assert np.percentile(image[mask], 10) >= np.percentile(image[~mask], 80)


@every_method
@pytest.mark.parametrize("top", [255, 252, 180])
def test_storage_does_not_change_the_mask(method, top):
    image = np.clip(COINS, 30, top)
    wide = image.astype(np.int32)
    versions = [
        (wide * 16).astype(">u2"),
        (wide * 257).astype(np.uint16),
        (wide * 8 - 1024).astype(np.int16),
        wide.astype(np.int64) + 10**12,
        image / 255,
        image.astype(np.float32) / 255,
        image * 1e-9,
        image.astype(np.float16),
        np.dstack([image] * 3),
    ]
    expected = pf.segment(image, method)
    for version in versions:
        np.testing.assert_array_equal(pf.segment(version, method), expected)


@every_method
@pytest.mark.parametrize("foreground", ["bright", "dark"])
@pytest.mark.parametrize("image", [np.zeros((5, 6), np.uint8), np.full((5, 6), -7.5), np.ones((1, 1))])
def test_a_constant_image_has_no_objects(method, foreground, image):
    np.testing.assert_array_equal(pf.segment(image, method, foreground), np.zeros(image.shape, bool))


@every_method
@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
def test_a_mask_is_its_own_segmentation(method, share):
    mask = np.random.default_rng(1).random((20, 30)) < share
    np.testing.assert_array_equal(pf.segment(mask, method), mask)


def test_spcnn_is_otsu():
    image = data.camera()
    np.testing.assert_array_equal(pf.segment(image, "spcnn"), image > filters.threshold_otsu(image))


def test_the_stopping_rules_match_their_formulas():
    stimulus = to_stimulus(COINS)
    states = pf.iterate(
        entropy.NETWORK, stimulus, entropy.STEPS, border="mirror", fire_once=True, backend="numpy"
    )
    candidates = [mask for state in states if 0 < (mask := state.first > 0).mean() < 1]
    levels = stimulus.astype(float) + 1 / 255

    def binary_entropy(mask):
        return -sum(p * np.log2(p) for p in (mask.mean(), 1 - mask.mean()))

    def divergence(mask):
        means = np.where(mask, levels[mask].mean(), levels[~mask].mean())
        return (levels * np.log(levels / means) + means * np.log(means / levels)).sum()

    np.testing.assert_array_equal(pf.segment(COINS, "max-entropy"), max(candidates, key=binary_entropy))
    np.testing.assert_array_equal(pf.segment(COINS, "cross-entropy"), min(candidates, key=divergence))


def test_channel_axis():
    colour = data.astronaut()[::8, ::8]
    expected = pf.segment(colour)
    assert expected.shape == colour.shape[:2]
    assert pf.segment(colour, channel_axis=None).shape == colour.shape
    np.testing.assert_array_equal(pf.segment(colour.transpose(2, 0, 1), channel_axis=0), expected)
    np.testing.assert_array_equal(pf.segment(np.dstack([colour, colour[..., 0]]), channel_axis=-1), expected)


def test_the_input_is_left_alone():
    image = np.linspace(0, 1, 35, dtype=np.float32).reshape(5, 7)
    image.flags.writeable = False
    assert pf.segment(image, data_range=1).any()


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        ([[0, np.nan]], {}, "NaN"),
        (np.zeros((0, 4)), {}, "empty"),
        (np.zeros((2, 2, 2, 2)), {}, "one signal, image or volume"),
        (np.zeros((5, 5, 4)), {}, "RGBA or a volume"),
        (np.zeros((5, 5, 2)), {"channel_axis": 2}, "2 channels"),
        (COINS, {"channel_axis": 5}, "channel_axis"),
        (COINS, {"method": "max_entropy"}, "did you mean 'max-entropy'"),
        (COINS, {"foreground": "white"}, "bright, dark"),
    ],
)
def test_bad_input(image, options, message):
    with pytest.raises(pf.InputError, match=message):
        pf.segment(image, **options)
