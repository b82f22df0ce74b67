"""The Image class."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pulsefield import InputError
from pulsefield.io import Image, lossless_suffix, read_image, write_image


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((5,), "X"), ((5, 3), "YX"), ((5, 4, 3), "YXS"), ((3, 4, 5), "ZYX"), ((2, 3, 4, 5), "TZYX")],
)
def test_npy_axes_and_byte_order(tmp_path, shape, axes):
    values = np.random.default_rng(0).random(shape)
    write_image(tmp_path / "a.NPY", values)
    np.save(tmp_path / "b.npy", np.asfortranarray(values.astype(">f8")))
    for name in ("a.NPY", "b.npy"):
        assert read_image(tmp_path / name).axes == axes
        assert_array_equal(read_image(tmp_path / name).pixels, values, strict=True)


def test_derive_keeps_what_still_applies():
    pixels = np.ones((4, 5, 3), np.uint16)
    image = Image(pixels, alpha=pixels[..., 0], white=4095, profile=b"icc", resolution=(1, 2), spacing=(3, 4))
    filtered = image.derive(pixels * 2)
    assert (filtered.white, filtered.profile) == (4095, b"icc")
    assert filtered.alpha is image.alpha
    for other, axes in ((pixels[..., 0], "YX"), (pixels > 0, "YXS"), (np.ones((7, 4, 5), bool), "TYX")):
        new = image.derive(other)
        assert (new.axes, new.resolution, new.spacing) == (axes, (1, 2), (3, 4))
        assert (new.alpha, new.white, new.profile) == (None, None, None)


def test_a_mask_of_a_narrow_volume_is_not_colour():
    assert Image(np.ones((4, 5, 3)), "ZYX").derive(np.ones((4, 5, 3), bool)).axes == "ZYX"


def test_frames_and_channels():
    pixels = np.arange(2 * 3 * 4 * 5 * 6).reshape(2, 3, 4, 5, 6)
    image = Image(pixels, "TCZYX", spacing=(3, 2, 1))
    frames = list(image.frames(1))
    assert [(frame.axes, frame.spacing) for frame in frames] == [("ZYX", (3, 2, 1))] * 2
    assert_array_equal([frame.pixels for frame in frames], pixels[:, 1])
    assert image.derive(pixels[:, 1]).axes == "TZYX"
    with pytest.raises(InputError, match=r"3 channels.*--channel"):
        image.frames()
    for channel in (-1, 3):
        with pytest.raises(InputError, match="no channel"):
            image.frames(channel)


def test_channel_picks_a_colour_plane():
    image = Image(np.arange(60).reshape(4, 5, 3), profile=b"icc")
    assert [frame.axes for frame in image.frames()] == ["YXS"]
    (blue,) = image.frames(2)
    assert (blue.axes, blue.profile) == ("YX", None)
    assert_array_equal(blue.pixels, image.pixels[..., 2])


@pytest.mark.parametrize(
    "fields", [{"axes": "XY"}, {"axes": "ZYX"}, {"spacing": (1,)}, {"alpha": np.ones(2)}]
)
def test_metadata_must_fit_the_pixels(fields):
    with pytest.raises(InputError):
        Image(np.ones((2, 2)), **fields)


@pytest.mark.parametrize(
    ("image", "suffix"),
    [
        (np.ones((2, 2), bool), ".png"),
        (np.ones((2, 2, 3), np.uint16), ".png"),
        (Image(np.ones((2, 2), np.int16), affine=np.eye(4)), ".tif"),
        (np.ones((2, 2, 2), np.uint8), ".tif"),
        (Image(np.ones((2, 2, 2), bool), affine=np.eye(4)), ".nii.gz"),
        (np.ones(2), ".npy"),
    ],
)
def test_lossless_suffix(image, suffix):
    assert lossless_suffix(image) == suffix


def test_the_lossless_suffix_keeps_a_pixel_size(tmp_path):
    image = Image(np.ones((4, 5), np.uint16), spacing=(0.002, 0.002))
    path = tmp_path / f"a{lossless_suffix(image)}"
    write_image(path, image)
    assert read_image(path).spacing == pytest.approx(image.spacing)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".webp", ".jp2"])
def test_one_pixel_of_a_strided_array(tmp_path, suffix):
    write_image(tmp_path / f"a{suffix}", np.full((4, 4, 3), 7, np.uint8)[::2, ::2, 0][:1, :1])
    assert (read_image(tmp_path / f"a{suffix}").pixels == 7).all()
