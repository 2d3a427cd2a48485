"""Every part of a workspace, put together."""

from memsync.workspace.entries.reading import Reading
from memsync.workspace.navigation.shaping import Shaping
from memsync.workspace.own.profiling import Profiling
from memsync.workspace.own.vault import Vault
from memsync.workspace.packets.learning import Learning
from memsync.workspace.porting.transfer import Transfer
from memsync.workspace.runs.consulting import Consulting
from memsync.workspace.runs.watching import Watching
from memsync.workspace.sessions.handoffs import Handoffs
from memsync.workspace.team.erasure import Erasure
from memsync.workspace.upkeep.auditing import Auditing
from memsync.workspace.upkeep.health import Health
from memsync.workspace.upkeep.validating import Validating


class Workspace(
    Reading,
    Learning,
    Watching,
    Vault,
    Validating,
    Shaping,
    Transfer,
    Erasure,
    Handoffs,
    Health,
    Consulting,
    Profiling,
    Auditing,
):
    """The brain of one checkout. Get one from `open`, `init` or `join`.

    Paths and layers that you give are relative to the folder that it was opened in; those that
    you get back are relative to `root`. Each call is a transaction of its own and sees what
    other processes have written, so a workspace can stay open, and threads can share it.
    """
