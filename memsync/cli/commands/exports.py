"""export, promote, eject."""

from __future__ import annotations

from memsync.cli.inputs import file_named, workspace
from memsync.cli.output import Reply, plural
from memsync.cli.spec import command, option


@command(
    "export",
    option("--jsonl FILE", "Where to write the backup.", required=True),
    option("--private", "Include your private entries."),
    examples=["--jsonl backup.jsonl"],
)
def export(jsonl: str, private: bool) -> Reply:
    """Write a backup that `import` reads back whole.

    It holds every team entry with its history, in the clear.
    """
    count = workspace().export_jsonl(file_named(jsonl, "export"), private=private)
    said = f"{plural(count, 'entry', 'entries')} to {jsonl}"
    return Reply({"exported": count}, lambda screen: screen.line(("exported ", "bold"), said))
