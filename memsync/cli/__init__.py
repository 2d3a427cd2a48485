"""The `memsync` command: it parses the words, calls a feature, and prints the reply.

- `spec.py` has the table of commands, and `commands/` defines them.
- `runner.py` runs one, after `fast_parser.py` or `click_parser.py` has parsed it.
- `hook_parser.py` runs an editor's hook, without any of those.
- `inputs.py` and `options.py` are what commands take; `output.py` and `present.py` what they print.
"""

import sys

from memsync.cli import process


def main() -> None:
    """The entry point of the installed script. It ends the process, and so never returns."""
    process.begin()
    process.end(run())


def run() -> int:
    """Runs the command line in `sys.argv`, and returns its exit status."""
    # Hooks and commands both have a start-up limit, so neither loads the other's modules.
    words = sys.argv[1:]
    if "hook" in words:
        from memsync.cli.hook_parser import run_if_hook  # noqa: PLC0415 - loads every hook

        if run_if_hook(words):
            return 0
    from memsync.cli.runner import run_command  # noqa: PLC0415 - not needed by a hook

    return run_command(words)
