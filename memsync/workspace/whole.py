"""Every part of a workspace, put together."""

from memsync.workspace.auditing import Auditing
from memsync.workspace.consulting import Consulting
from memsync.workspace.handoffs import Handoffs
from memsync.workspace.health import Health
from memsync.workspace.learning import Learning
from memsync.workspace.profiling import Profiling
from memsync.workspace.reading import Reading
from memsync.workspace.shaping import Shaping
from memsync.workspace.transfer import Transfer
from memsync.workspace.trust import Trust
from memsync.workspace.validating import Validating
from memsync.workspace.vault import Vault
from memsync.workspace.watching import Watching


class Workspace(
    Reading,
    Learning,
    Watching,
    Vault,
    Validating,
    Shaping,
    Transfer,
    Trust,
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
