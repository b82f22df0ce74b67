"""What is copied from the page gives what the page shows."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pulsefield as pf
from pulsefield.cli import main
from pulsefield.explorer.controls import MODELS
from pulsefield.explorer.picture import Picture

FILES = ["grey.png", "colour.png", "twelve-bits.tif", "signed.tif", "channels.tif", "volume.nii.gz"]
NAMES = [
    "two  words.png",
    'it\'s "quoted" \\.png',
    "$(echo x) `echo y` $HOME; & * !.png",
    "-o.png",
    "~.png",
    "<b>célula 细胞 🧠.PNG",
    "line\nbreak\t\x1b'a.png",
    "no-extension",
]
STATE = {"model": "scm", "parameters": {"beta": 0.37}, "options": {"steps": 30}}
needs_bash = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")


def words_of(text):
    return [shlex.split(line)[1:] for line in text.split(" &&\n")]


def words_from_bash(text):
    """The arguments of each command, as a real shell passes them."""
    script = "pulsefield() { printf '%s\\0' \"$@\" ''; }\n" + text
    printed = subprocess.run(["bash"], input=script.encode(), capture_output=True, check=True).stdout
    return [os.fsdecode(line).split("\0") for line in printed.split(b"\0\0")[:-1]]


def middle(array, leading=0):
    return array.take(array.shape[leading] // 2, leading) if array.ndim - leading == 3 else array


def check_network(run, split=words_of):
    (words,) = split(run.code["command"])
    Path("copied.toml").write_text(run.code["preset"])
    channel = words[words.index("--channel") :] if "--channel" in words else []
    for line in (words, [*words[:4], *channel, "--preset", "copied.toml"]):
        assert main([*line, "--save", "pulses"]) == 0
        (saved,) = Path("out").glob("[!.]*")
        with np.load(saved) as archive:
            assert np.array_equal(middle(archive["pulses"], 1), run.pulses)
        saved.unlink()
    exec(run.code["python"], names := {})
    result = names["result"]
    assert np.array_equal(middle(np.asarray(result.pulses), 1), run.pulses)
    assert np.array_equal(middle(result.first), run.first)
    assert np.array_equal(middle(result.count), run.count)
    assert result.series.tolist() == run.series
    assert run.pulses.any()


def check_task(page, state, split=words_of):
    response = page.post("task", **state)
    assert response.status_code == 200, response.json
    done = response.json
    for words in split(done["code"]["command"]):
        assert main(words) == 0
    exec(done["code"]["python"], {})
    assert sorted(done["files"]) == sorted(path.name for path in Path("out").glob("[!.]*"))
    for name in done["files"]:
        downloaded = page.post("download", **state, file=name).data
        assert downloaded == Path("out", name).read_bytes() == Path(name).read_bytes()


@pytest.mark.parametrize("model", MODELS)
def test_every_model(page, sample, model):
    page.open(sample("grey.png"))
    sliders = page.client.get("/api/start").json["models"][model]["sliders"]
    moved = {each["name"]: 0.9 * each["default"] for each in sliders if each["default"]}
    check_network(page.run(model=model, parameters=moved, options={"steps": 25}))


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file(page, sample, name):
    page.open(sample(name))
    check_network(page.run(**STATE))


def test_every_option(page, sample):
    page.open(sample("grey.png"))
    options = {"steps": 200, "border": "wrap", "fire_once": True, "fast_linking": True, "until_fired": True}
    run = page.run(model="simplified", parameters={"w": "cross", "delta_e": 1e-2, "v_e": 3}, options=options)
    assert len(run.series) < 200
    check_network(run)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("task", ["segment", "regions", "denoise", "enhance", "encode"])
def test_every_task(page, sample, task, name):
    page.open(sample(name))
    if (task, name) in [
        ("encode", "channels.tif"),
        ("encode", "volume.nii.gz"),
        ("regions", "volume.nii.gz"),
    ]:
        assert page.post("task", task=task).status_code == 400
    else:
        check_task(page, {"task": task, "options": {"bpp": 1.5} if task == "encode" else {}})


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("segment", {"method": "spcnn", "foreground": "dark"}),
        ("regions", {"count": 7}),
        ("denoise", {"noise": "gaussian"}),
        ("denoise", {"method": "pcnn-median"}),
        ("enhance", {"method": "flm", "strength": 0.55}),
    ],
)
def test_task_options(page, sample, task, options):
    page.open(sample("colour.png"))
    check_task(page, {"task": task, "options": options})


def test_methods_come_from_the_packages(page):
    tasks = page.client.get("/api/start").json["tasks"]
    for task, package in [
        ("segment", pf.segmentation),
        ("denoise", pf.denoising),
        ("enhance", pf.enhancement),
    ]:
        assert tasks[task]["options"][0]["choices"] == list(package.METHODS)


@needs_bash
@pytest.mark.parametrize("name", NAMES)
def test_awkward_names(page, sample, name):
    page.open(sample("grey.png").rename(name))
    run = page.run(**STATE)
    assert run.code["command"].isprintable()
    check_network(run, words_from_bash)
    check_task(page, {"task": "encode", "options": {"bpp": 1}}, words_from_bash)


@needs_bash
def test_the_given_file_is_named_in_full(serve, sample, monkeypatch):
    try:
        path = sample("grey.png").rename(os.fsdecode(b"latin-\xe9.png"))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    page = serve(Picture.from_file(path))
    page.source = {"picture": page.client.get("/api/start").json["picture"]["id"]}
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    check_network(page.run(**STATE), words_from_bash)
    check_task(page, {"task": "segment"}, words_from_bash)
