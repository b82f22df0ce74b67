from pathlib import Path

import numpy as np
from skimage import data

import pulsefield as pf
from pulsefield.recognition import frequency_maps

PICTURE = data.camera()[::12, ::10]


def test_csv_plot_and_maps(cli):
    pf.io.write_image("a.png", PICTURE)
    assert cli("signature a.png -o s.csv --kind fms --start 3 --steps 20 --plot --maps").status == 0
    assert Path("s.csv").read_text().startswith("step,fms\n3,")
    values = np.loadtxt("s.csv", delimiter=",", skiprows=1)[:, 1]
    np.testing.assert_array_equal(values, pf.signature(PICTURE, "fms", start=3, steps=20))
    np.testing.assert_array_equal(np.load("s-maps.npy"), frequency_maps(PICTURE, start=3, steps=20))
    assert all(pf.io.read_image(f"s-{name}.png").pixels.std() > 0 for name in ("plot", "sheet"))


def test_time_points_are_rows(cli):
    pf.io.write_image("t.tif", pf.io.Image(np.stack([PICTURE, PICTURE // 2]), "TYX"))
    assert cli("signature t.tif -o out --format npy --model scm --range 0 255").status == 0
    expected = pf.signature(PICTURE // 2, model=pf.models.SCM(), data_range=255)
    np.testing.assert_array_equal(np.load("out/t-time.npy")[1], expected)


def test_bad_options_write_nothing(cli):
    pf.io.write_image("a.png", PICTURE)
    assert cli("signature a.png -o s.png").failed_with(".csv or .npy")
    assert cli("signature a.png -o s.csv --kind fsm").failed_with("fms")
    assert cli("signature a.png -o s.csv --start 50").failed_with("start")
    assert [path.name for path in Path().iterdir()] == ["a.png"]


def test_a_model_from_a_file(cli):
    pf.io.write_image("a.png", PICTURE)
    Path("mine.py").write_text("import pulsefield as pf\nclass Mine(pf.models.SCM):\n    pass\n")
    assert cli("signature a.png -o s.npy --model mine.py:Mine").status == 0
    np.testing.assert_array_equal(np.load("s.npy"), pf.signature(PICTURE, model=pf.models.SCM()))
    assert cli("signature a.png -o t.npy --model mine.py:Min").failed_with("Mine")
