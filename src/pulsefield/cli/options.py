"""Arguments and options that mean the same in every verb. Annotate a parameter with one to use it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import update_wrapper
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

Inputs = Annotated[
    list[Path],
    Argument(metavar="INPUT", readable=False, show_default=False, help="Files, or folders of them."),
]
# Strings, because a Path drops the final slash that marks a folder.
Output = Annotated[
    str,
    Option("-o", "--output", metavar="OUTPUT", help="A file for one input, or a folder for any number."),
]
OutputFolder = Annotated[str, Option("-o", "--output", metavar="DIR", help="The folder to write into.")]
Force = Annotated[bool, Option("--force", help="Replace existing files. Inputs are never replaced.")]
Json = Annotated[bool, Option("--json", help="Print only JSON, for scripts.")]
Channel = Annotated[
    int | None, Option("--channel", min=0, metavar="N", help="The channel or colour plane to use, from 0.")
]
Backend = Annotated[
    Literal["auto", "cpu", "cuda", "numpy"],
    Option(metavar="NAME", help="auto, cpu, cuda, or numpy, the slow reference. All give the same result."),
]
Workers = Annotated[
    int | None,
    Option(min=1, max=1024, metavar="N", help="Local workers. By default they start if the batch repays it."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use a running Dask cluster, such as tcp://127.0.0.1:8786.")
]
Threads = Annotated[
    int | None,
    Option("--threads", min=1, max=1024, metavar="N", help="Threads to use; all cores by default."),
]

Command = Callable[..., None]


def extended(command: Command, wrapper: Command, **options: tuple[Any, Any]) -> Command:
    """Show `wrapper` to Typer as `command` with further options, each an annotation and a default."""
    own = inspect.signature(command, eval_str=True).parameters.values()
    added = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, (annotation, default) in options.items()
    )
    update_wrapper(wrapper, command)
    signature = wrapper.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}
    return wrapper


def with_backend(command: Command) -> Command:
    """Give a verb `--backend`, which applies to every network that it runs."""

    def called(backend: str = "auto", **options: Any) -> None:
        from ..execution import using

        with using(backend):
            command(**options)

    return extended(command, called, backend=(Backend, "auto"))
