import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

from pulsefield.denoising import restore

PLACES = (..., [0, 20, 20, 77, 127], [0, 30, 31, 64, 90])


def dim(shape=(128, 128), light=0):
    return (np.random.default_rng(0).poisson(50 + light, shape) + 100).astype(np.uint16)


@pytest.mark.parametrize("level", [1000, 4095, 65535])
@pytest.mark.parametrize("shape", [(128, 128), (4, 128, 128)])
def test_a_few_hot_pixels_are_repaired_and_the_grain_beneath_is_found(shape, level):
    frame, hot = dim(shape), np.zeros(shape, bool)
    frame[PLACES], hot[PLACES] = level, True
    image, mask, noise = restore(frame)
    assert np.array_equal(mask, hot) and image.max() < 180
    assert f"{hot.sum()} hot pixels" in str(noise) and noise.sigma == pytest.approx(7, rel=0.15)


@pytest.mark.parametrize("width", [0.5, 0.7, 1.2])
def test_stars_are_not_hot(width):
    rng, (y, x) = np.random.default_rng(0), np.indices((256, 256))
    stars = [np.exp(-((y - a) ** 2 + (x - b) ** 2) / (2 * width**2)) for a, b in rng.uniform(5, 250, (15, 2))]
    assert not restore(dim(y.shape, 3000 * sum(stars))).mask.any()


@pytest.mark.parametrize("sky", [0, 20])
def test_points_in_a_clean_picture_stay(sky):
    picture = (sky * ndimage.zoom([[0.5, 1], [0.8, 0.2]], 64, order=1)).astype(np.uint8)
    picture[PLACES] = 255
    assert np.array_equal(restore(picture).image, picture)


def test_chunks_change_nothing():
    frame = dim()
    frame[PLACES] = 65535
    lazy, expected = restore(da.from_array(frame, 31)), restore(frame)
    assert lazy.noise == expected.noise and lazy.noise.hot == 5
    assert np.array_equal(lazy.image.compute(), expected.image) and np.array_equal(
        lazy.mask.compute(), expected.mask
    )
