"""Lists the versions of the learned policy, and rolls back to one."""

from __future__ import annotations

from memsync.brain.entry import iso
from memsync.context.packet import Rule
from memsync.errors import MemsyncError
from memsync.learning.outcomes import open_ledger
from memsync.learning.results import Policy
from memsync.project.project import Project


def list_policies(project: Project) -> list[Policy]:
    """Lists every version of the policy, oldest first."""
    with open_ledger(project) as ledger:
        return [
            Policy(
                version=row["version"],
                parent=row["parent"],
                score=row["score"],
                accepted_count=row["accepted"],
                refused_count=row["refused"],
                time=iso(row["time"]),
                active=row["version"] == ledger.active,
                rules=tuple(Rule(type=t, subject=s, weight=w) for t, s, w in row["rules"]),
            )
            for row in ledger.policies()
        ]


def roll_back(project: Project, version: int | None = None) -> Policy | None:
    """Puts a version in force: by default the parent of the present one. 0 is no policy."""
    hint = "`memsync learn history` lists the versions; 0 is no policy"
    with open_ledger(project, write=True) as ledger:
        if version is None:
            if not ledger.active:
                raise MemsyncError("not_found", "no policy is in force", hint)
            version = ledger.policy(ledger.active)["parent"]
        if type(version) is not int or not 0 <= version <= len(ledger.policies()):
            raise MemsyncError("not_found", f"there is no policy {version!r:.40}", hint)
        ledger.activate(version)
    return list_policies(project)[version - 1] if version else None
