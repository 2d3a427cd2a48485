"""validate."""

from __future__ import annotations

from memsync.cli import present
from memsync.cli.inputs import workspace
from memsync.cli.output import Reply, meter
from memsync.cli.spec import command, option
from memsync.errors import MemsyncError
from memsync.upkeep.audit import lost_layers
from memsync.validate.flaws import of_files_alone


@command(
    "validate",
    option("--check", "Exit with 1 if anything is found, for CI."),
    examples=["", "--check"],
)
def validate(check: bool) -> Reply:
    """Find entries that the code has outdated.

    These name files, symbols or commands that are gone, or conventions that the code contradicts.

    It checks active entries and instruction files. Before `init`, it checks the files alone.
    """
    if_none = "nothing in the entries or instruction files is at odds with the code"
    try:
        brain = workspace()
        reply = present.flaws(brain.validate(), if_none, check=check)
        return reply._replace(notes=lost_layers(brain._project))
    except MemsyncError as error:
        if error.code != "not_initialised":
            raise

    if_none = "nothing in the instruction files is at odds with the code"
    reply = present.flaws(of_files_alone(".", meter.update), if_none, check=check)
    note = "memsync is not set up here, so only the instruction files were checked"
    return reply._replace(notes=[note])
