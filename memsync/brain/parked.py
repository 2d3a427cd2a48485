"""Parks unpushed team work in private entries during a repair, and later returns it to the team.

That is needed when the records that seat this device are lost and no remote answers.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from memsync.brain import revision
from memsync.brain.carry_over import Carried
from memsync.brain.catchup import catch_up
from memsync.brain.graph import Graph
from memsync.brain.history import History
from memsync.brain.state import changed, field
from memsync.brain.view import View
from memsync.log.author import Author
from memsync.log.chains import Log
from memsync.log.codec import digest, unpack
from memsync.log.roster import roster_of

# In a private log's meta table, followed by the id of a parked revision. It holds no text.
PARKED = b"parked "


def park(revisions: Sequence[Carried], ancestry: Graph, private: Author) -> list[str]:
    """Copies the latest of these revisions into private entries, and returns their ids."""
    older = ancestry.ancestors(p for each in revisions for p in each.revision.parents)
    entries = []
    for original, credit, _ in (each for each in revisions if each.revision.id not in older):
        entry = digest("parked-id", original.id, 10).hex()
        copy = revision.make(entry, (), changed(original.state, locked=False, supersedes=()))
        private.write(
            "revision", {**revision.carrying(copy), "via": credit.via, "time": credit.time}
        )
        left_out = {name: field(original.state, name) for name in ("locked", "supersedes")}
        earlier = sorted(ancestry.ancestors([original.id]) | set(original.parents))
        note = entry, original.entry, original.id, earlier, left_out, credit.seat
        private.log.meta.save(PARKED + copy.id, note)
        entries.append(entry)
    return entries


def has_parked(private: Log) -> bool:
    return any(True for _ in private.meta.items(PARKED))


def unpark(team: Author, private: Log) -> None:
    """Moves to the team each copy that its owner has not edited, if its seat is still current."""
    catch_up(shared := View(team.log))
    catch_up(own := View(private))
    seats = {seat.id[:8] for seat in roster_of(team.log).members}
    for copy_id, note in list(private.meta.items(PARKED)):
        entry, target, original, earlier, left_out, seat = unpack(note, len(note))
        private.meta.delete(PARKED + copy_id)
        copy, history = History(own, entry), History(shared, target)
        if seat not in seats or copy.nodes.keys() != {copy_id}:
            continue
        if original not in history.nodes:
            state = changed(copy.state(copy_id), **left_out)
            again = revision.make(target, _latest(history, earlier), state)
            credit = copy.nodes[copy_id].credit
            team.write(
                "revision", {**revision.carrying(again), "via": credit.via, "time": credit.time}
            )
        for number, _ in copy.carriers:
            private.set_body(number, None)
    catch_up(own, afresh=True)


def _latest(history: History, ids: Iterable[bytes]) -> tuple[bytes, ...]:
    """Returns the heads among those of `ids` that are here, and those that were erased."""
    here = Graph({id_: history.nodes[id_].parents for id_ in ids if id_ in history.nodes})
    return (*here.heads(), *history.hidden.intersection(ids))
