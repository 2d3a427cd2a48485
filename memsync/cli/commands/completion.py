"""The `completion` command."""

from __future__ import annotations

from click.shell_completion import BashComplete, FishComplete, ZshComplete

from memsync.cli.click_parser import tree
from memsync.cli.output import Reply
from memsync.cli.spec import argument, command


@command(
    "completion",
    argument("SHELL", choices=("bash", "zsh", "fish")),
    examples=[
        "bash >> ~/.bashrc",
        "zsh >> ~/.zshrc",
        "fish > ~/.config/fish/completions/memsync.fish",
    ],
)
def completion(shell: str) -> Reply:
    """Print a completion script for bash, zsh or fish."""
    completer = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    script = completer(tree(), {}, "memsync", "_MEMSYNC_COMPLETE").source()
    return Reply({"script": script}, lambda screen: screen.text(script))
