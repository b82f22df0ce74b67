"""The table of verbs, and the one place where an error becomes a line and an exit status."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from . import console, verbs

VERBS = tuple(module.name for module in iter_modules(verbs.__path__))
"""Each names a module of `verbs`, whose `command` is a function, or a `typer.Typer` for sub-verbs."""

# Plain help: the boxed kind shows every flag as if it took a value.
app = typer.Typer(
    add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.say(f"pulsefield {version('pulsefield')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Pulse-coupled neural networks for imaging.

    Start with: pulsefield demo -o demo
    """


for _verb in VERBS:
    _command = import_module(f"{__package__}.verbs.{_verb}").command
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_verb)
    else:
        app.command(_verb, short_help=_command.__doc__.splitlines()[0])(_command)


def invoke(arguments: Sequence[str]) -> int:
    try:
        return (
            typer.main.get_command(app).main(
                list(arguments) or ["--help"], "pulsefield", standalone_mode=False
            )
            or 0
        )
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        verb = context.command_path if context else "pulsefield"
        console.error(f"{error.format_message().rstrip('.')}; see {verb} --help")
        return error.exit_code
    except console.EXPECTED as error:
        console.error(console.describe(error))
        return 1
