"""What a remote's URL may be, and where a listening address points."""

from __future__ import annotations

import ipaddress
from urllib.parse import urlsplit

from memsync.errors import MemsyncError


def check_url(url: str) -> str:
    def bad(cause: str) -> MemsyncError:
        hint = "give ws://HOST:PORT or wss://HOST for a relay"
        return MemsyncError("bad_remote", f"that cannot be a remote's URL: {cause}", hint)

    if len(url) > 2000 or not url.isprintable():
        raise bad("it is too long, or has control characters")
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
        (host or "").encode("idna")
    except ValueError:
        raise bad("its host or port is malformed") from None
    if parts.scheme not in ("ws", "wss"):
        raise bad("it must start with ws:// or wss://")
    if not host or " " in url or parts.query or parts.fragment:
        raise bad("it needs a host, and takes no spaces, query or fragment")
    if parts.username is not None:
        raise bad("it holds a user name or password, which every invite would carry")
    return url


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
