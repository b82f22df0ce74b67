"""Print, texture and dotted drawings are no noise."""

import numpy as np
import pytest
from denoising.spoil import CAMERA, blurred_noise, compressed, demosaiced, psnr, salted, scrambled, stored
from PIL import Image, ImageDraw, ImageFont
from skimage import data

import pulsefield as pf
from pulsefield.denoising import restore


def text(size):
    page, rng = Image.new("L", (400, 300), 255), np.random.default_rng(0)
    for top in range(10, 280, size + 3):
        line = "".join(rng.choice(list("etaoin shrdlu cmfwyp"), 90))
        ImageDraw.Draw(page).text((10, top), line, 0, ImageFont.load_default(size))
    return np.array(page)


def barcode():
    modules = np.random.default_rng(0).integers(0, 2, (80, 80), np.uint8)
    return np.pad(255 * modules, 8, constant_values=255).repeat(2, 0).repeat(2, 1)


def scatter(count=1500, ink=0, paper=255, shape=(240, 300), even=False):
    rng, plot = np.random.default_rng(0), np.full((*shape, *np.shape(ink)), paper, np.uint8)
    places = rng.uniform(0.2, 0.8, (count, 2)) if even else rng.normal(0.5, 0.1, (count, 2))
    plot[tuple((places * shape).astype(int).T)] = ink
    plot[-20, 20:-20], plot[20:-20, 20], plot[-19, 20:-20] = 0, 0, 128
    return plot


def grid(step, ink=0, paper=255):
    sheet = np.full((300, 300), paper, np.uint8)
    sheet[50:90, 50:150] = 128
    sheet[::step, ::step] = ink
    return sheet


def dithered(grey):
    return np.array(Image.fromarray(stored(grey)).convert("1").convert("L"))


CLEAN = {
    **{f"dither {k}": lambda k=k: dithered(np.full((200, 200), 255 - k)) for k in (5, 12, 25)},
    "dithered night": lambda: dithered(0.1 * CAMERA),
    "print without a margin": lambda: text(10)[10:266, 10:266],
    "the same as JPEG": lambda: compressed(text(9), 92)[10:266, 10:266],
    **{f"JPEG print {size}": lambda size=size: compressed(text(size), 92) for size in (13, 18)},
    **{f"text {size}": lambda size=size: text(size) for size in (10, 13, 18)},
    "barcode": barcode,
    "felt": lambda: stored(128 + blurred_noise((200, 200), 30, 0.9)),
    "lawn": lambda: stored(blurred_noise((200, 200, 1), 9, 0.8) + np.array([70, 110, 40])),
    "scatter": scatter,
    "sparse scatter": lambda: scatter(400, shape=(480, 640)),
    "even scatter": lambda: scatter(even=True),
    "blue scatter": lambda: scatter(ink=(31, 119, 180)),
    "scatter on black": lambda: scatter(ink=255, paper=0),
    **{f"grid {step}": lambda step=step: grid(step) for step in (3, 4, 10, 25, 40)},
    "grey grid": lambda: grid(10, ink=60),
    "grid on black": lambda: grid(10, 255, 0),
}


@pytest.mark.parametrize("name", CLEAN)
def test_it_comes_back_equal(name):
    clean = CLEAN[name]()
    image, _, noise = restore(clean)
    assert not noise and np.array_equal(image, clean)


def test_a_cameras_noise_on_a_blank_wall_is_no_texture():
    wall = np.full((128, 128, 3), 120)
    noisy = demosaiced(wall, 16)
    assert psnr(pf.denoise(noisy), wall) > psnr(noisy, wall) + 6


@pytest.mark.parametrize("share", [0.008, 0.02, 0.2])
@pytest.mark.parametrize("levels", [(0, 255), (0,)])
def test_salt_and_pepper_on_a_drawing_is_found(share, levels):
    for drawing in (grid(300), text(18), np.uint8(255) * data.horse()):
        assert restore(salted(drawing, share, levels)).noise.pepper
    assert restore(scrambled(grid(300), 0.02)).noise.random


def test_a_clean_margin_hides_no_impulses():
    assert restore(np.pad(salted(CAMERA, 0.02), 60, constant_values=200)).noise.pepper


def test_dots_go_if_the_kind_is_named():
    assert (pf.denoise(grid(10), "salt-and-pepper")[100:] == 255).all()


def test_one_impulse_in_a_thousand_is_found_on_a_drawing():
    assert restore(salted(grid(300), 0.001, (0,))).noise.pepper


@pytest.mark.parametrize("share", [0.1, 0.2])
@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0), (0, 180)])
def test_strokes_one_pixel_wide_survive_salt_and_pepper(share, ink, paper):
    sheet = Image.new("L", (200, 200), paper)
    pen = ImageDraw.Draw(sheet)
    pen.ellipse((30, 30, 120, 120), outline=ink)
    for top in range(40, 181, 35):
        pen.line((20, 180, 180, top), ink)
    drawing = np.array(sheet)
    wrong = abs(pf.denoise(salted(drawing, share)) - 1.0 * drawing) > 64
    assert wrong[drawing == ink].mean() < 0.15 and wrong[drawing == paper].mean() < 0.005


def test_what_one_picture_cannot_decide_is_kept_and_named():
    assert "--noise correlated" in restore(CLEAN["felt"]()).noise.doubt
    for dotted in (scatter(), salted(np.uint8(255) * data.horse(), 0.5)):
        image, _, noise = restore(dotted)
        assert np.array_equal(image, dotted) and "--noise impulse" in noise.doubt
    assert not restore(CAMERA).noise.doubt
