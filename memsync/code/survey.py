"""Holds the index against the worktree, to find what has changed."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import NamedTuple

from memsync.code.listing import listed
from memsync.code.records import digest_of
from memsync.code.sources import Unfit, read_source
from memsync.code.view import CodeView, read_config
from memsync.signature import Signature, sign

Configs = dict[str, tuple[Signature, bytes]]


class Differences(NamedTuple):
    changed: dict[str, Signature]  # to parse, new files among them
    touched: dict[str, Signature]  # with the same text as before
    gone: set[str]
    configs: Configs | None  # all of them, if any differs


def survey(view: CodeView, ignore: Sequence[str]) -> Differences:
    prefix = view.root.rstrip("/") + "/"
    answers: list[tuple[set[str], set[str]]] = []
    # Git takes about as long to list the files as we take to look at them.
    asking = threading.Thread(target=lambda: answers.append(listed(view.root, ignore)), daemon=True)
    asking.start()
    signatures = {path: sign(prefix + path) for path in view.files}
    asking.join()
    sources, configs = answers[0] if answers else listed(view.root, ignore)
    changed, touched, gone = {}, {}, view.files.keys() - sources
    for path in sources:
        file = view.files.get(path)
        signature = signatures[path] if file else sign(prefix + path)
        if signature == ():
            gone.update([path] if file else [])
        elif file is None:
            changed[path] = signature
        elif signature is None or signature != file.signature:
            if (file.digest, file.skipped) != _as_it_is(view.root, path):
                changed[path] = signature
            elif signature != file.signature:
                touched[path] = signature
    return Differences(changed, touched, gone, _configs(view, prefix, configs))


def _as_it_is(root: str, path: str) -> tuple[bytes, str]:
    try:
        return digest_of(read_source(root, path)), ""
    except Unfit as unfit:
        return b"", str(unfit)


def _configs(view: CodeView, prefix: str, paths: set[str]) -> Configs | None:
    known: Configs = view.load(b"configs", {})
    found: Configs = {}
    for path in paths:
        signature = sign(prefix + path)
        if signature and path in known and signature == known[path][0]:
            found[path] = known[path]
        elif signature != ():
            found[path] = signature, digest_of(read_config(view.root, path).encode())
    return None if found == known else found
