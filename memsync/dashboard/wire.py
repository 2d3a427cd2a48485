"""Checks and decodes the fields of requests, and encodes results and errors as responses."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from memsync.brain.value import jsonable
from memsync.errors import MemsyncError
from memsync.words import size_name

Fields = Mapping[str, type]

_MAX_BODY_BYTES = 2 << 20  # two texts at their limit, with room for escapes
_MAX_LIMIT = 500
_TYPE_NAMES = {
    str: "a string",
    bool: "true or false",
    list: "a list of strings",
    int: "a whole number",
}
_CODES_BY_STATUS = {  # any other error code is bad input: 400
    401: "unauthorised",
    403: "forbidden locked not_a_member removed voided read_only",
    404: "unknown_id not_found",
    405: "bad_method",
    409: "changed_meanwhile disputed not_disputed key_taken proposed not_proposed not_active "
    "dismissed erased",
    413: "too_large",
    500: "internal",
    503: "damaged_store damaged_key index_damaged index_failed newer_version not_initialised",
    507: "disk_full",
}
_STATUSES = {code: status for status, codes in _CODES_BY_STATUS.items() for code in codes.split()}


def dumps(value: Any) -> str:
    return json.dumps(jsonable(value), separators=(",", ":"))


def success(value: Any) -> Response:
    return Response(dumps(value), media_type="application/json")


def failure(error: MemsyncError) -> Response:
    status = _STATUSES.get(error.code, 400)
    shown = {"error": {"code": error.code, "message": error.message, "hint": error.hint}}
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(dumps(shown), status, headers, "application/json")


def query(request: Request, fields: Fields) -> dict[str, Any]:
    """Returns the query's parameters. One that is empty counts as left out."""
    given: dict[str, Any] = {name: text for name, text in request.query_params.items() if text}
    for name, text in given.items():
        if fields.get(name) is int and text.isascii() and text.isdigit() and len(text) < 10:
            given[name] = int(text)
    _check(given, fields)
    if not 1 <= given.get("limit", 1) <= _MAX_LIMIT:
        raise MemsyncError("invalid", f"the limit must be from 1 to {_MAX_LIMIT}", "try 50")
    return given


async def body(request: Request, fields: Fields) -> dict[str, Any]:
    """Returns the fields of the JSON body. One that is null counts as left out."""
    data = bytearray()
    _check_size(int(request.headers.get("content-length", 0)))
    async for chunk in request.stream():
        data += chunk
        _check_size(len(data))
    try:
        given = json.loads(data or b"{}")
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise MemsyncError("not_json", "the body is not a JSON object", 'send {"name": "value"}')
    given = {name: value for name, value in given.items() if value is not None}
    _check(given, fields)
    return given


def _check_size(size: int) -> None:
    if size > _MAX_BODY_BYTES:
        message = f"the body is over the limit of {size_name(_MAX_BODY_BYTES)}"
        raise MemsyncError("too_large", message, "split the text into several entries")


def _check(given: Mapping[str, Any], fields: Fields) -> None:
    for name, value in given.items():
        if name not in fields:
            hint = f"use any of: {', '.join(fields)}" if fields else "leave it out"
            raise MemsyncError("invalid", f"this route takes no {name[:50]!r}", hint)
        if type(value) is not fields[name]:
            message = f"`{name}` must be {_TYPE_NAMES[fields[name]]}"
            raise MemsyncError("invalid", message, "correct it, and try again")
