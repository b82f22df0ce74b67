"""The web application, and the guards that keep it to its own page."""

from __future__ import annotations

import json
import secrets
import socket
from collections import deque
from functools import lru_cache
from typing import Any

from flask import Flask, Response, abort, request
from matplotlib import colormaps
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from ..engine import BORDERS
from ..errors import InputError, PulsefieldError
from ..models import kernels
from . import controls, network, tasks
from .picture import Picture

HOST = "127.0.0.1"
MAX_UPLOAD_BYTES = 2**28
_MAX_STATE_BYTES = 2**16
_KEPT_PICTURES = 3  # so that a second tab does not take the first one's away
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A slider makes dozens of requests a second, which would flood the terminal."""


def listen(picture: Picture | None, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """A server on loopback that is ready for `serve_forever`, and its page's address. Port 0 is any."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"port {port} is in use or not allowed: choose another, or leave out --port"
        ) from error
    with listener:
        key = secrets.token_urlsafe(16)
        app = create_app(picture, key)
        server = make_server(HOST, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno())
        return server, f"http://{HOST}:{listener.getsockname()[1]}/#{key}"


def create_app(picture: Picture | None, key: str) -> Flask:
    """Only requests that carry `key` see or change a picture, as loopback is open to every local user."""
    app = Flask(__name__)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    _guard(app, key)
    kept = deque([(secrets.token_hex(8), picture)] if picture else [], _KEPT_PICTURES)

    def facts(number: str, picture: Picture) -> dict[str, Any]:
        return {"id": number} | picture.facts()

    def asked() -> tuple[Picture, dict[str, Any]]:
        request.max_content_length = _MAX_STATE_BYTES
        state = request.get_json()
        if not isinstance(state, dict):
            raise InputError("the request must be a JSON object")
        for number, picture in list(kept):
            if number == state.get("picture"):
                return picture, state
        raise InputError("this picture is no longer held: open it again")

    @lru_cache(maxsize=1)
    def perform(picture: Picture, state: str) -> tasks.Done:
        return tasks.perform(picture, json.loads(state))

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/start")
    def start() -> dict[str, Any]:
        return _catalogue() | {"picture": facts(*kept[-1]) if kept else None}

    @app.post("/api/picture")
    def upload() -> dict[str, Any]:
        request.max_content_length = MAX_UPLOAD_BYTES
        entry = secrets.token_hex(8), Picture.from_upload(request.stream, request.args.get("name", ""))
        kept.append(entry)
        return facts(*entry)

    @app.post("/api/pulses")
    def pulses() -> Response:
        picture, state = asked()
        message = network.pulses(network.Setting.parse(picture, state), state.get("step"))
        return Response(message, mimetype="application/octet-stream")

    @app.post("/api/neuron")
    def neuron() -> dict[str, Any]:
        picture, state = asked()
        return network.neuron(network.Setting.parse(picture, state), state.get("row"), state.get("column"))

    @app.post("/api/task")
    def task() -> dict[str, Any]:
        picture, state = asked()
        return perform(picture, json.dumps(state)).facts()

    @app.post("/api/download")
    def download() -> Response:
        picture, state = asked()
        name = state.pop("file", None)
        return Response(
            perform(picture, json.dumps(state)).download(name), mimetype="application/octet-stream"
        )

    return app


def _guard(app: Flask, key: str) -> None:
    # Flask compares the name alone, so a port forwarded by ssh works, and a rebound domain does not.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]

    @app.before_request
    def own_page_only() -> None:
        own = f"http://{request.host}"
        if request.origin not in (None, own):
            abort(403, "the explorer answers only its own page")
        # "none" is an address that was typed, or opened by the command.
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            abort(403, "the explorer answers only its own page: paste its address into the address bar")
        given = request.headers.get("X-Key", "")
        if request.endpoint not in ("page", "static") and not secrets.compare_digest(
            given.encode(), key.encode()
        ):
            abort(403, "this address lacks the key: open the whole address that pulsefield explore printed")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(PulsefieldError)
    def unusable(error: PulsefieldError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.errorhandler(MemoryError)
    def exhausted(error: MemoryError) -> tuple[dict[str, str], int]:
        return {"error": "out of memory: crop the picture, or lower the steps"}, 400

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[dict[str, str | None], int]:
        return {"error": error.description}, error.code or 500


def _catalogue() -> dict[str, Any]:
    return {
        "models": {name: controls.describe(kind) for name, kind in controls.MODELS.items()},
        "kernels": list(kernels.BY_NAME),
        "borders": list(BORDERS),
        "tasks": {
            name: {"title": task.title, "about": task.about, "options": task.options}
            for name, task in tasks.TASKS.items()
        },
        "colours": {
            name: colormaps[scale](range(256), bytes=True).ravel().tolist()
            for name, scale in (("first", "magma_r"), ("count", "viridis"))
        },
        "most_steps": network.MAX_STEPS,
        "most_bytes": MAX_UPLOAD_BYTES,
    }
