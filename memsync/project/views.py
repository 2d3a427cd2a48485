"""The views of entries that one transaction sees: the team's, the private and the personal."""

from __future__ import annotations

from collections.abc import Iterator

from memsync.brain.catchup import catch_up
from memsync.brain.view import Row, View
from memsync.log.chains import Log
from memsync.log.tables import Txn


class Views:
    """The checkout's two views and, from a store of its own, the personal one if there is one."""

    def __init__(self, team: View, private: View, personal: View | None = None) -> None:
        self.team, self.private, self.personal = team, private, personal
        self.here = team, private

    @classmethod
    def of(cls, txn: Txn, private_log: bytes) -> Views:
        return cls(View(Log(txn)), View(Log(txn, private_log)))

    def __iter__(self) -> Iterator[View]:
        return iter((*self.here, self.personal) if self.personal else self.here)

    def catch_up(self) -> None:

        for view in self.here:
            catch_up(view)

    def active(self) -> Iterator[tuple[View, Row]]:
        return ((view, row) for view in self for row in view.all() if row.active)

    def row(self, id_: str) -> Row | None:
        for view in self:
            if row := view.row(id_):
                return row
        return None
