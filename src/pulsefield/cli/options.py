"""Arguments and options that mean the same in every verb. Annotate a parameter with one to use it."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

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
Threads = Annotated[
    int | None,
    Option("--threads", min=1, max=1024, metavar="N", help="Threads to use; all cores by default."),
]
