"""The tour as one HTML page that holds its own pictures."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from .parts import Part

_STYLE = """
:root { color-scheme: light dark; font: 17px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 3rem 0 0 } small, figcaption, samp { opacity: 0.7 } small { font-weight: normal }
pre { background: #8882; padding: 0.7rem 1rem; border-radius: 6px; white-space: pre-wrap; font-size: 14px }
.pictures { display: flex; flex-wrap: wrap; gap: 1rem; align-items: end }
figure { margin: 0; flex: 1 1 14rem; max-width: 44rem } img { width: 100% } figcaption { font-size: 13px }
"""


def page(folder: Path, stops: Sequence[tuple[Part, list[str] | str]]) -> str:
    """Each stop is a part with what its commands printed, or with the reason why it was left out."""
    head = '<!doctype html><html lang="en"><meta charset="utf-8"><title>A tour of pulsefield</title>'
    head += f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>'
    opening = (
        "<h1>A tour of pulsefield</h1><p>One or two stops for each chapter of <i>Applications of "
        "Pulse-Coupled Neural Networks</i> (Ma, Zhan and Wang 2010). Every command ran in the folder of "
        "this page. Try them on your own files.</p>"
    )
    return "\n".join(
        [head, opening, *(line for stop in stops for line in _section(folder, *stop)), "</html>"]
    )


def _section(folder: Path, part: Part, printed: list[str] | str) -> Iterator[str]:
    yield f"<h2>{escape(part.title)} <small>chapter {part.chapter}</small></h2>"
    yield f"<p>{escape(part.explanation)}</p>"
    if isinstance(printed, str):
        yield f"<p>Left out: {escape(printed)}</p>"
        return
    for command, output in zip(part.commands, printed, strict=True):
        yield f"<pre><code>pulsefield {escape(command)}</code>\n<samp>{escape(output.rstrip())}</samp></pre>"
    yield '<div class="pictures">'
    for name in part.pictures:
        source = (
            f"data:image/{Path(name).suffix[1:]};base64,{b64encode((folder / name).read_bytes()).decode()}"
        )
        yield f'<figure><img src="{source}" alt="{name}"><figcaption>{name}</figcaption></figure>'
    yield "</div>"
