"""From `--model`, `--preset` and `--set` to a model."""

from __future__ import annotations

import ast
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import presets
from ..errors import InputError, ModelError, PulsefieldError, check_choice
from ..models import Model

DEFAULT_MODEL = "pcnn"


def choose(name: str | None, preset: Path | None, settings: Sequence[str] | None) -> presets.Preset:
    """The preset, with the model and parameters that flags give in place of its own."""
    with own_code(name):
        if preset is None:
            chosen = presets.Preset(_model_class(name or DEFAULT_MODEL)())
        else:
            chosen = presets.load(preset, _model_class(name) if name else None)
        return presets.Preset(chosen.model.replace(**dict(map(_setting, settings or ()))), chosen.options)


def model_file(name: str | None) -> Path | None:
    """The file of `FILE.py:CLASS` or `FILE.py`."""
    for file in (name or "", (name or "").rpartition(":")[0]):
        if file.lower().endswith(".py"):
            return Path(file).expanduser()
    return None


@contextmanager
def own_code(name: str | None) -> Iterator[None]:
    """Report an exception in the user's model file by its line. What that file prints goes to stderr."""
    file = model_file(name)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        if isinstance(error, SyntaxError) and file:
            raise ModelError(f"{file}, line {error.lineno}: {error.msg}") from error
        if not lines:
            raise
        kind = "" if isinstance(error, PulsefieldError) else f"{type(error).__name__}: "
        raise ModelError(f"{file}, line {lines[-1]}: {kind}{error}") from error


def _model_class(name: str) -> type[Model]:
    file = model_file(name)
    if file is None:
        return presets.model_class(name)
    module = sys.modules["pulsefield_user_model"] = ModuleType("pulsefield_user_model")
    module.__file__ = str(file)
    sys.path.append(str(file.resolve().parent))  # as for a script, its neighbours can be imported
    exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
    found = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Model) and value.__module__ == module.__name__
    }
    if not found:
        raise InputError(f"{file} defines no model: write a subclass of pulsefield.Model with a step")
    if name.lower().endswith(".py"):
        if len(found) > 1:
            raise InputError(
                f"{file} defines {', '.join(found)}: choose one, as in {file}:{next(iter(found))}"
            )
        return next(iter(found.values()))
    wanted = name.rpartition(":")[2]
    check_choice("model class", wanted, found)
    return found[wanted]


def _setting(setting: str) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in setting.partition("="))
    if not (name and equals and text):
        raise InputError(f"--set {setting} is not NAME=VALUE: write it like --set beta=0.2")
    try:
        value = None if text.lower() in ("auto", "none") else ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError):
        value = text
    # "0,2" is a decimal comma, not a pair: as text, it gets the model's message about numbers.
    return name.replace("-", "_"), text if isinstance(value, tuple) else value
