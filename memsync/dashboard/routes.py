"""Every route, as data. They are public: docs/http-api.md describes each."""

from __future__ import annotations

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from memsync.dashboard import wire
from memsync.dashboard.answers import Dashboard
from memsync.entries.edit import archive_entry, resolve_conflict
from memsync.entries.proposals import approve_proposal, dismiss_proposal, restore_entry
from memsync.entries.read import list_layers
from memsync.error_codes import ErrorCode
from memsync.errors import MemsyncError
from memsync.learning.outcomes import learning_curve
from memsync.upkeep.status import replica_status

_STATIC = Path(__file__).with_name("static")
_LOOK_EVERY, _LOOKS_FOR_REMOTES = 0.2, 5

_PATH, _PAGED = {"path": str}, {"offset": int, "limit": int}
_SEARCH: wire.Fields = {"query": str, **_PATH, "kind": str, "limit": int, "mode": str}
_FILTERS = dict.fromkeys(("kind", "layer", "tag", "scope", "author", "status"), str)
_CONTENT: dict[str, type] = {
    **dict.fromkeys(("text", "kind", "title", "layer", "key"), str),
    **dict.fromkeys(("extend", "lock", "pin"), bool),
    **dict.fromkeys(("tags", "files"), list),
}


def _table(brain: Dashboard) -> dict[str, tuple[Callable[..., Any], wire.Fields]]:
    def entry(change: Callable[..., Any]) -> Callable[..., Any]:
        return lambda **fields: {"entry": change(**fields)}

    return {
        "GET summary": (brain.summary, {}),
        "GET status": (partial(replica_status, brain.project), {}),
        "GET layers": (partial(list_layers, brain.project), {}),
        "GET effective": (brain.strata, {**_PATH, "layer": str, **_PAGED}),
        "GET search": (brain.found, _SEARCH),
        "GET entries": (brain.page, {**_FILTERS, **_PAGED}),
        "GET entries/{id}": (brain.detail, _PAGED),
        "GET conflicts": (brain.disputes, _PAGED),
        "GET proposals": (brain.queue, _PAGED),
        "GET log": (brain.activity, {"limit": int, "author": str, "via": str, "since": str}),
        "GET diagram": (brain.drawn, _PATH),
        "GET impact": (brain.blast, _PATH),
        "GET context": (brain.preview, {"task": str, **_PATH, "budget": int}),
        "GET stats": (brain.spending, {}),
        "GET learning": (partial(learning_curve, brain.project), {}),
        "POST entries": (brain.create, {**_CONTENT, "private": bool, "supersedes": str}),
        "PATCH entries/{id}": (entry(brain.amend), {**_CONTENT, "untags": list, "based_on": str}),
        "POST entries/{id}/archive": (entry(partial(archive_entry, brain.project)), {}),
        "POST entries/{id}/restore": (entry(partial(restore_entry, brain.project)), {}),
        "POST entries/{id}/revert": (entry(brain.go_back), {"rev": str}),
        "POST entries/{id}/resolve": (
            entry(partial(resolve_conflict, brain.project)),
            {"take": str, "text": str},
        ),
        "POST entries/{id}/approve": (entry(partial(approve_proposal, brain.project)), {}),
        "POST entries/{id}/dismiss": (entry(partial(dismiss_proposal, brain.project)), {}),
        "POST entries/{id}/incorrect": (
            entry(partial(partial(dismiss_proposal, brain.project), incorrect=True)),
            {},
        ),
        "POST disable": (entry(brain.switch_off), {"key": str, "layer": str, "private": bool}),
    }


def application(brain: Dashboard) -> Starlette:
    # The system's own table may say otherwise, and a browser runs no module of another type.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    files = StaticFiles(directory=_STATIC, check_dir=False)

    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    async def events(_: Request) -> Response:
        return StreamingResponse(_events(brain), media_type="text/event-stream")

    return Starlette(
        routes=[
            Route("/", page),
            Mount("/static", files),
            Route("/api/events", events),
            *(_route(name, *how) for name, how in _table(brain).items()),
        ],
        exception_handlers=dict.fromkeys((MemsyncError, HTTPException, Exception), _failed),
    )


def _route(name: str, call: Callable[..., Any], fields: wire.Fields) -> Route:
    method, path = name.split()

    async def answer(request: Request) -> Response:
        given = wire.query(request, fields) if method == "GET" else await wire.body(request, fields)
        return await run_in_threadpool(lambda: wire.success(call(**request.path_params, **given)))

    return Route(f"/api/{path}", answer, methods=[method])


def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, MemsyncError):
        return wire.failure(error)
    if isinstance(error, HTTPException):
        code: ErrorCode = "bad_method" if error.status_code == 405 else "not_found"
        message = f"there is no route {request.method} {request.scope['path'][:100]}"
        return wire.failure(MemsyncError(code, message, "docs/http-api.md lists the routes"))
    message = f"unexpected {type(error).__name__}: {error}"
    return wire.failure(MemsyncError("internal", message, "`memsync doctor` may say why"))


async def _events(brain: Dashboard) -> AsyncIterator[str]:
    seen: object = None
    told: object = None
    for look in count():
        if (position := await run_in_threadpool(brain.position)) != seen:
            seen = position
            yield _event("change")
        if look % _LOOKS_FOR_REMOTES == 0:
            remotes = await run_in_threadpool(brain.remote_states)
            if (states := [each._replace(lag_seconds=0) for each in remotes]) != told:
                told = states
                yield _event("sync", remotes=remotes)
        await asyncio.sleep(_LOOK_EVERY)


def _event(name: str, **data: Any) -> str:
    return f"event: {name}\ndata: {wire.dumps(data)}\n\n"
