import json
import shlex
from typing import NamedTuple

import pytest
from skimage import data

import pulsefield as pf
from pulsefield.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def failed_with(self, words):
        return self.status != 0 and self.err.count("\n") == 1 and words in self.err


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line, *more: Outcome(main([*shlex.split(line), *more]), *capsys.readouterr())


@pytest.fixture
def picture(tmp_path):
    """The pixels of a.png, in that folder."""
    pixels = data.camera()[::12, ::10]
    pf.io.write_image(tmp_path / "a.png", pixels)
    return pixels
