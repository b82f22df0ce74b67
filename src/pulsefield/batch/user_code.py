"""From `--model`, `--method`, `--preset` and `--set` to a model or function, perhaps the user's own."""

from __future__ import annotations

import ast
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import presets
from ..errors import InputError, ModelError, PulsefieldError, check_choice
from ..models import Model

DEFAULT_MODEL = "pcnn"


def load_model(name: str | Model | None, settings: Sequence[str] | None = None) -> Model | None:
    """A built-in model or FILE.py:CLASS, with NAME=VALUE settings."""
    if name is None and settings:
        raise InputError("--set changes the model that --model names: give that too")
    return None if name is None else load_preset(name, None, settings).model


def load_preset(
    name: str | Model | None, preset: Path | None, settings: Sequence[str] | None = None
) -> presets.Preset:
    """The preset, with the model and parameters that are given in place of its own."""
    with reported(file_of(name)):
        kind = type(name) if isinstance(name, Model) else model_class(name) if name else None
        if preset is not None:
            chosen = presets.load(preset, kind)
        else:
            chosen = presets.Preset(
                name if isinstance(name, Model) else (kind or model_class(DEFAULT_MODEL))()
            )
        changed = chosen.model.replace(**dict(map(_setting, settings or ())))
        return presets.Preset(changed, chosen.options, chosen.task)


def model_class(name: str) -> type[Model]:
    if file_of(name) is None:
        return presets.model_class(name)
    return _defined(name, "model class", lambda value: isinstance(value, type) and issubclass(value, Model))


def load_function(name: str) -> Callable[..., Any]:
    """FILE.py:FUNCTION, or the only function of FILE.py."""
    with reported(file_of(name)):
        return _defined(name, "function", inspect.isfunction)


def file_of(name: object) -> Path | None:
    """The file of `FILE.py:NAME` or `FILE.py`."""
    for file in (name, name.rpartition(":")[0]) if isinstance(name, str) else ():
        if file.lower().endswith(".py"):
            return Path(file).expanduser()
    return None


def neighbours(*files: Path | None) -> list[Path]:
    """The modules and packages beside the user's files that those import, on which results depend."""
    found: set[Path] = set()
    waiting = [(file, file.resolve().parent) for file in files if file]
    while waiting:
        file, folder = waiting.pop()
        for name in _imported(file):
            new = {*folder.glob(f"{name}.py"), *(folder / name).rglob("*.py")} - found
            found |= new
            waiting += [(each, folder) for each in new]
    return sorted(found)


def _imported(file: Path) -> set[str]:
    """The top-level names, wherever the import stands. `modulefinder` fails on a folder without __init__."""
    names: list[str] = []
    with suppress(SyntaxError):  # it is reported if it is ever run
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                names.append(node.module)
    return {name.partition(".")[0] for name in names}


@contextmanager
def reported(*files: Path | None) -> Iterator[None]:
    """Report an exception in the user's files by its line. What they print goes to stderr."""
    names = {str(file) for file in files if file}
    try:
        with redirect_stdout(sys.stderr) if names else nullcontext():
            yield
    except Exception as error:
        if isinstance(error, SyntaxError) and error.filename in names:
            raise ModelError(f"{error.filename}, line {error.lineno}: {error.msg}") from error
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in names]
        if not frames:
            raise
        kind = "" if isinstance(error, PulsefieldError) else f"{type(error).__name__}: "
        raise ModelError(f"{frames[-1].filename}, line {frames[-1].lineno}: {kind}{error}") from error


def _defined(name: str, what: str, is_wanted: Callable[[Any], bool]) -> Any:
    import cloudpickle

    file = file_of(name) or Path(name)
    module = ModuleType(f"pulsefield_user_{what.split()[0]}")
    module.__file__, sys.modules[module.__name__] = str(file), module
    cloudpickle.register_pickle_by_value(module)  # workers cannot import it
    sys.path.append(str(file.resolve().parent))  # as for a script, its neighbours can be imported
    exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
    found = {key: v for key, v in vars(module).items() if is_wanted(v) and v.__module__ == module.__name__}
    if not found:
        cure = "write one" if what == "function" else "write a subclass of pulsefield.Model with a step"
        raise InputError(f"{file} defines no {what}: {cure}")
    if name.lower().endswith(".py") and len(found) > 1:
        raise InputError(f"{file} defines {', '.join(found)}: choose one, as in {file}:{next(iter(found))}")
    wanted = next(iter(found)) if name.lower().endswith(".py") else name.rpartition(":")[2]
    check_choice(what, wanted, found)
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
