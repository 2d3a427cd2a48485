"""Checks and parses remotes' URLs, and addresses to listen on.

A relay's URL may end in `#TICKET`: the operator's permission for this one team to be created there.
It is made from the operator's secret, which itself is neither stored nor sent. A git remote's
may end in `#branch=NAME`, for a host that takes only branches.
"""

from __future__ import annotations

import ipaddress
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from memsync.errors import MemsyncError
from memsync.log.codec import domain

_GIT_SCHEMES = ("https", "http", "ssh", "git", "file")
_BRANCH = "#branch="
_HOLDS_SECRET = "it holds a user name or password, which every invite would carry"


def _bad_url(cause: str) -> MemsyncError:
    hint = (
        "give ws://HOST:PORT or wss://HOST for a relay or a peer, and git+URL or git+origin for git"
    )
    return MemsyncError("bad_remote", f"that cannot be a remote's URL: {cause}", hint)


def check_url(url: str) -> str:
    """Returns the URL if it is safe to store, share and call, and raises otherwise."""
    if len(url) > 2000 or not url.isprintable():
        raise _bad_url("it is too long, or has control characters")
    target = git_target(url) if is_git(url) else url
    if is_git(url) and _BRANCH in url:
        _check_branch(branch_of(url))
    if is_git(url) and (not target or target.startswith("-") or re.match(r"[^/\[]*::", target)):
        raise _bad_url("git+ must be followed by a repository, or by a git remote's name")
    if is_git(url) and re.match(r"([^/]*://)?([^/]*@)?\[?(-|%2[dD])", target):
        raise _bad_url("its host starts with a dash, which ssh would take for an option")
    if is_git(url) and "://" not in target:
        if re.match(r"[^/@:\[]*:[^/]*@[^/]*:", target):
            raise _bad_url(_HOLDS_SECRET)
        return url  # a name, a path or user@host:path
    try:
        parts = urlsplit(target)
        host, _ = parts.hostname, parts.port
        (host or "").encode("idna")
    except ValueError:
        raise _bad_url("its host or port is malformed") from None
    if parts.scheme not in (_GIT_SCHEMES if is_git(url) else ("ws", "wss")):
        raise _bad_url("it must start with ws://, wss://, or git+ and one of git's usual schemes")
    if parts.password is not None or (parts.username is not None and parts.scheme != "ssh"):
        raise _bad_url(_HOLDS_SECRET)
    if parts.scheme in ("http", "https") and (not host or parts.query or parts.fragment):
        raise _bad_url("it needs a host, and takes no query or fragment")
    if not is_git(url) and (
        not host or " " in url or parts.query or not re.fullmatch("([0-9a-f]{32})?", parts.fragment)
    ):
        raise _bad_url("it needs a host, and takes no spaces, query or fragment")
    return url


def _check_branch(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]*(?:[./]\w[\w-]*)*", name) or re.search(r"\.lock(/|$)", name):
        message = f"{name[:70]!r} cannot be the name of the team's branch"
        raise MemsyncError("bad_remote", message, "give a new one, such as --branch memsync")
    return name


def is_git(url: str) -> bool:
    return url.startswith("git+")


def git_target(url: str) -> str:
    """Returns the repository, or the git remote's name, in a `git+` URL."""
    return url.removeprefix("git+").partition(_BRANCH)[0]


def branch_of(url: str) -> str:
    return url.partition(_BRANCH)[2]


def with_target(url: str, target: str) -> str:
    """Returns a `git+` URL with another repository or name, and the same branch."""
    return with_branch(f"git+{target}", branch_of(url) or None)


def with_branch(url: str, branch: str | None) -> str:
    return url if branch is None else f"git+{git_target(url)}{_BRANCH}{_check_branch(branch)}"


def is_websocket(url: str) -> bool:
    return url.lower().startswith(("ws://", "wss://"))


def is_git_remote_name(target: str) -> bool:
    """Whether what follows `git+` is a name such as `origin`, and not a URL or a path."""
    return not re.search(r"[:/\\]|^\.", target)


def absolute_git_url(git_url: str, checkout: Path) -> str:
    """Makes a git remote's URL absolute if it is a relative path, so it works from any folder."""
    return git_url if re.match(r"~|[^/]*:", git_url) else os.path.normpath(checkout / git_url)


def without_credentials(git_url: str) -> str:
    return re.sub(r"(?i)^(https?://)[^/]*@", r"\1", git_url)


def repository_of(git_url: str) -> str:
    """Names a repository in the same way by https and by ssh, and never holds a password."""
    place = git_url.split("://")[-1].rpartition("@")[2].replace(":", "/")
    return place.rstrip("/").removesuffix(".git").rstrip("/")


def display_url(url: str) -> str:
    """Returns the URL without its ticket, for display."""
    return url if is_git(url) else url.partition("#")[0]


def ticket_of(url: str) -> str:
    return url.partition("#")[2]


def ticket(secret: str, team: bytes) -> str:
    """Derives the ticket that lets one team be created on a relay."""
    import hmac  # noqa: PLC0415 - it loads OpenSSL, which a hook does not need

    key = secret.strip().encode(errors="surrogateescape")
    return hmac.digest(key, domain("relay-ticket") + team, "sha256")[:16].hex()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().removesuffix(".").rpartition(".")[2] == "localhost"


def parse_listen(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    is_port = port.isascii() and port.isdigit() and len(port) < 6 and int(port) < 1 << 16
    if not is_port or "/" in host:
        raise MemsyncError(
            "bad_address",
            f"{address!r} is not an address to listen on",
            "give HOST:PORT, such as 127.0.0.1:8765; port 0 picks a free one",
        )
    return host.strip("[]") or "127.0.0.1", int(port)


def url_of(host: str, port: int, *, tls: bool = False) -> str:
    return f"{'wss' if tls else 'ws'}://{f'[{host}]' if ':' in host else host}:{port}"
