import dask.array as da
import numpy as np
import pytest
from skimage import data

from pulsefield.enhancement import likely_range

CAMERA = data.camera()[::2, ::2]


@pytest.mark.parametrize(
    ("dtype", "factor", "white"),
    [
        ("u1", 0.1, 255),
        ("u2", 1, 255),
        ("u2", 0.2, 255),
        ("u2", 4, 1023),
        ("u2", 2.5, 4095),
        ("u2", 16, 4095),
        ("i2", 16, 4095),
        ("u2", 64, 16383),
        ("u2", 257, 65535),
        ("u2", 257 / 5, 65535),
        ("u2", 257 / 8, 65535),
        ("u2", 257 / 20, 65535),
        ("u2", 257 / 50, 65535),
        ("i4", 0.2, 255),
        ("f4", 0.001, 1),
        ("f4", 2 / 255, 2),
        ("f4", 0.2, 255),
        ("f8", 16, 4095),
    ],
)
def test_white_follows_the_values(dtype, factor, white):
    pixels = (CAMERA * float(factor)).astype(dtype)
    assert likely_range([pixels // 2, pixels]) == likely_range([da.from_array(pixels, 99)]) == (0, white)


def test_a_dim_frame_on_an_offset_is_no_bright_one_of_8_bits():
    assert likely_range([CAMERA // 2 + np.uint16(120)]) == (0, 4095)


def test_widened_bytes_and_ct_numbers_keep_their_range():
    assert likely_range([CAMERA // 16 * np.uint16(257)]) == (0, 65535)
    assert likely_range([CAMERA * np.int16(8) - 1000])[1] == 1040
