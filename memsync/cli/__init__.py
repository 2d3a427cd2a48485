"""The `memsync` command: parse, call, present."""

import sys

from memsync.cli import process


def main() -> None:
    """The whole process. This never returns."""
    process.begin()
    process.end(run())


def run() -> int:
    """The command line in `sys.argv`, and its exit status."""
    words = sys.argv[1:]
    if "hook" in words:
        from memsync.cli.lenient import leniently  # noqa: PLC0415 - loads typing and msgpack

        if leniently(words):
            return 0
    from memsync.cli.calling import status_of  # noqa: PLC0415 - loads typing and re

    return status_of(words)
