"""Serving an API, the lab's own routes beside it, and word of what it changes."""

import gc
import json
import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Application = Callable[[dict[str, Any], Any], Iterable[bytes]]


@dataclass(frozen=True)
class Launch:
    # A socket that listens already, so callers wait for the service and none has to start before another.
    descriptor: int
    ports: dict[str, int]
    delay: float


def serve(launch: Launch, application: Application) -> None:
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    gc.freeze()
    make_server("127.0.0.1", 0, _logged(application), threaded=True, fd=launch.descriptor).serve_forever(
        poll_interval=3600
    )


def _logged(api: Application) -> Application:
    """Add a line to `calls.log` for each of Slipway's requests. The services also call each other."""

    def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if environ.get("HTTP_USER_AGENT", "").startswith("slipway"):
            with Path("calls.log").open("a") as log:
                log.write(f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}\n")
        return api(environ, start_response)

    return application


def with_routes(api: Application, routes: Mapping[str, Application]) -> Application:
    """Add `/_lab/NAME`. Hosts' calls come from another loopback address, and do not get there."""

    def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        name, slash, rest = environ["PATH_INFO"].removeprefix("/_lab/").partition("/")
        if name in routes and environ["REMOTE_ADDR"] == "127.0.0.1":
            return routes[name](environ | {"PATH_INFO": slash + rest}, start_response)
        return api(environ, start_response)

    return application


def taking_json(act: Callable[[Any], object]) -> Application:
    def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        act(json.loads(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))))
        start_response("204 No Content", [])
        return []

    return application


def settling(api: Application, settle: Callable[[], None], delay: float) -> Application:
    """Do a worker's job a while after each write, so that callers meet the PENDING states."""
    written = threading.Event()

    def work() -> None:
        while written.wait():
            written.clear()
            time.sleep(delay)
            try:
                settle()
            except Exception:
                traceback.print_exc()
                time.sleep(1)
                written.set()

    def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        try:
            return api(environ, start_response)
        finally:
            if environ["REQUEST_METHOD"] != "GET":
                written.set()

    threading.Thread(target=work, daemon=True).start()
    return application


def count(tally: Path) -> None:
    """A tally is a file whose size is the count."""
    with tally.open("ab") as file:
        file.write(b".")


def count_writes(service: str) -> None:
    """Tell the data plane of each transaction that changes the database: many end long after their request."""
    from sqlalchemy import Engine, Pool, event

    def note(connection: Any, __: Any, statement: str, *rest: Any) -> None:
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            connection.info["written"] = True

    def tell(__: Any, record: Any) -> None:
        if record.info.pop("written", False):
            count(Path("changes", service))

    event.listen(Engine, "before_cursor_execute", note)
    event.listen(Pool, "checkin", tell)
