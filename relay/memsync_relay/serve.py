"""Runs the relay as a process: its secret, its certificate, its limits and its signals."""

from __future__ import annotations

import argparse
import asyncio
import asyncio.sslproto
import os
import signal
import ssl
import sys
from contextlib import closing, suppress

from memsync import __version__
from memsync.errors import MemsyncError
from memsync.sync.addresses import is_loopback, parse_listen, url_of
from memsync.system.files import read_text
from memsync_relay.journal import Journal
from memsync_relay.quotas import Quotas
from memsync_relay.server import Relay
from memsync_relay.teams import Teams

_MIN_SECRET_LENGTH = 16
_SWEEP_INTERVAL = 1.0


def serve(options: argparse.Namespace) -> None:
    host, port = parse_listen(options.listen)
    tls, given = _tls(options), _given_secret(options)
    teams = Teams(options.data)
    with teams.claimed(), closing(Journal()) as journal:
        _raise_open_file_limit()
        secret = given or _checked_secret(teams.secret(), str(options.data / "secret"))
        quotas = Quotas(*(getattr(options, name) for name in Quotas._fields))
        is_local = is_loopback(host) and given is None
        relay = Relay(teams, quotas, journal, secret, is_local=is_local)
        facts = {"secret_needed": "behind a proxy" if is_local else "always"}
        if given is None:
            facts["secret_file"] = str(options.data / "secret")
        asyncio.run(_serve_until_signalled(relay, host, port, tls, facts))
        journal.log("info", "stopped")


async def _serve_until_signalled(
    relay: Relay, host: str, port: int, tls: ssl.SSLContext | None, facts: dict[str, str]
) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows
            loop.add_signal_handler(number, stop.set)
    loop.set_exception_handler(
        lambda _, what: relay.journal.log(
            "error", "loop_error", cause=f"{what['message']}: {what.get('exception')!r}"
        )
    )
    server = await relay.listen(host, port, ssl=tls)
    url = url_of(host, next(iter(server.sockets)).getsockname()[1], tls=tls is not None)
    sys.stdout.write(f"listening on {url}\n")
    sys.stdout.flush()
    relay.journal.log("info", "started", url=url, version=__version__, **facts)
    while not stop.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _SWEEP_INTERVAL)
        relay.sweep()
    await relay.shut(server)


def _given_secret(options: argparse.Namespace) -> str | None:
    if options.secret_file:
        return _checked_secret(read_text(options.secret_file, 4096), str(options.secret_file))
    secret = os.environ.get("MEMSYNC_RELAY_SECRET")
    return _checked_secret(secret, "MEMSYNC_RELAY_SECRET") if secret else None


def _checked_secret(secret: str, source: str) -> str:
    if len(secret.strip()) < _MIN_SECRET_LENGTH:
        raise MemsyncError(
            "invalid",
            f"the operator's secret in {source} must be at least {_MIN_SECRET_LENGTH} characters",
            "make one with `openssl rand -hex 24`",
        )
    return secret


def _tls(options: argparse.Namespace) -> ssl.SSLContext | None:
    if options.tls_cert is None:
        if options.tls_key:
            raise MemsyncError("usage", "--tls-key needs --tls-cert", "give both")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(options.tls_cert, options.tls_key, password="")
    except OSError as error:
        files = " and ".join(str(file) for file in (options.tls_cert, options.tls_key) if file)
        cause = error.strerror
        if isinstance(error, ssl.SSLError):  # its own words are such as "PEM lib (_ssl.c:3916)"
            cause = "there is no certificate with a matching key"
        raise MemsyncError(
            "invalid",
            f"cannot use {files} for TLS: {cause}",
            "give a PEM chain with --tls-cert, and its key, with no passphrase, with --tls-key",
        ) from None
    # asyncio gives each TLS connection a buffer of 256 KiB, and has no option for it.
    asyncio.sslproto.SSLProtocol.max_size = 32 << 10
    return context


def _raise_open_file_limit() -> None:
    """Raises the limit, which is usually 1,024, since each connection takes a descriptor."""
    if sys.platform != "win32":
        import resource  # noqa: PLC0415 - Windows lacks it

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in (65_536, hard, 10_240):
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
                break
