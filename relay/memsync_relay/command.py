"""The `memsync-relay` command. It uses argparse, so that a server needs only four packages."""

from __future__ import annotations

import argparse
import asyncio
import errno
import logging
import signal
import sys
from contextlib import suppress
from pathlib import Path

from memsync import __version__
from memsync.errors import MemsyncError
from memsync.log.store import disk_error
from memsync.sync.addresses import parse_listen, url_of
from memsync_relay.server import Relay
from memsync_relay.teams import Teams


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        prog="memsync-relay",
        description="Carry teams' encrypted records between their devices.",
        epilog="example: memsync-relay --data ./relay-data --listen 127.0.0.1:8765",
    )
    made.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    made.add_argument("--data", required=True, type=Path, metavar="DIR", help="where records go")
    made.add_argument(
        "--listen",
        default="127.0.0.1:8765",
        metavar="HOST:PORT",
        help="port 0 picks a free one (default: %(default)s)",
    )
    return made


def _warn(message: str) -> None:
    with suppress(OSError):  # it may be the log's own disk that is full
        sys.stderr.write(f"error: {message}\n")


async def serve(options: argparse.Namespace) -> None:
    host, port = parse_listen(options.listen)
    if options.data.is_file():
        raise disk_error(errno.ENOTDIR, options.data)
    options.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    teams = Teams(options.data)
    teams.tidy()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    quiet = logging.Logger("websockets", logging.CRITICAL)
    async with await Relay(teams, _warn).listen(host, port, logger=quiet) as server:
        port = next(iter(server.sockets)).getsockname()[1]
        sys.stdout.write(f"listening on {url_of(host, port)}\n")
        sys.stdout.flush()
        await stop.wait()


def main() -> int:
    options = parser().parse_args()
    try:
        try:
            asyncio.run(serve(options))
        except OSError as error:
            raise disk_error(error.errno or 0, error.filename or options.data) from None
    except MemsyncError as error:
        sys.stderr.write(f"error: {error.message}\nhint: {error.hint}\n")
        return 1
    return 0
