"""One run of `extract` or `consolidate`. No transaction is open while the model is asked."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memsync.brain.entry import Entry, headline
from memsync.brain.layers import layers_above
from memsync.brain.proposals import Proposal, Terms, as_proposal, finding_field, with_content
from memsync.brain.secrets import masked
from memsync.brain.state import changed
from memsync.brain.value import Value
from memsync.brain.view import View
from memsync.entries.add import layer_for, similar_entries
from memsync.entries.proposals import (
    earlier,
    is_unchanged,
    list_proposals,
    propose_entry,
    submit_proposal,
)
from memsync.entries.relations import is_standing
from memsync.errors import MemsyncError
from memsync.handoffs.transcripts import Transcript
from memsync.llm import configured, extraction, merging, replies
from memsync.llm.merge_groups import Group, groups
from memsync.project import settings
from memsync.project.project import Project
from memsync.project.views import Views
from memsync.search.claims import read
from memsync.search.comparison import compare
from memsync.words import plural

_MOST_FAULTS = 3  # unusable replies in a row


class _Request(NamedTuple):
    system: str
    prompt: str
    take: Callable[[Any], None]  # proposes an item of the reply, or raises


class Consultation:
    def __init__(self, project: Project, dry_run: bool, limit: int) -> None:
        if limit < 1:
            raise MemsyncError("invalid", "the limit must be at least 1", "try --limit 50")
        if (model := configured(settings.load(project.checkout))) is None:
            raise MemsyncError(
                "no_language_model",
                "no language model is configured",
                f"under [llm] in {project.checkout.home / settings.USER_FILE}, set `model`, and "
                'either `provider` ("anthropic" or "openai") or the `url` of a server',
            )
        self._project, self._model, self._dry_run, self._limit = project, model, dry_run, limit
        self._made: list[Proposal] = []
        self._skipped: list[Unused] = []

    def extract(self, path: Path) -> Proposed:
        layer, waiting = layer_for(self._project, None), list_proposals(self._project)
        done = self._run(
            _Request(
                extraction.SYSTEM,
                extraction.prompt(piece),
                partial(self._draw, piece, path, layer, waiting),
            )
            for piece in extraction.pieces(Transcript(path))
        )
        if not done.requests and path.stat().st_size:
            raise MemsyncError(
                "invalid",
                f"{path} has no message in a form that memsync knows",
                "give an assistant's own transcript, or plain text",
            )
        return done

    def consolidate(self) -> Proposed:
        with self._project.reading() as views:
            found = [
                group
                for group in groups(self._project, views)
                if not earlier(_view_of(views, group), {_finding(group, group.entries): True})
            ]
        own = [group for group in found if group.entries[0].scope != "team"]
        if own and not self._model.is_local:
            found = [group for group in found if group not in own]
            item = plural(
                sum(len(group.entries) for group in own), "private entry", "private entries"
            )
            self._skipped.append(
                Unused(item=item, reason="only a model on this machine gets those")
            )
        return self._run(
            _Request(
                merging.CORE if group.is_core else merging.OVERLAP,
                merging.prompt(group.entries),
                partial(self._merge, group),
            )
            for group in found
        )

    def _run(self, requests: Iterable[_Request]) -> Proposed:
        asked, in_a_row, usable, unfinished, fault = 0, 0, False, False, None
        try:
            for request in requests:
                if unfinished := asked == self._limit:
                    break
                self._project.progress(f"asking {self._model.name}", asked)
                items, fault = replies.ask_for_items(self._model, request.system, request.prompt)
                asked, in_a_row = asked + 1, in_a_row + 1 if fault else 0
                usable = usable or not fault
                self._take(request, items)
                if fault:
                    self._skipped.append(Unused(item=f"request {asked}", reason=fault.message))
                    if in_a_row == _MOST_FAULTS:
                        raise fault
            if fault and not usable:
                raise fault
        except MemsyncError as error:
            raise MemsyncError(error.code, error.message + self._so_far(), error.hint) from None
        return Proposed(
            proposals=tuple(self._made),
            skipped=tuple(self._skipped),
            requests=asked,
            unfinished=unfinished,
        )

    def _take(self, request: _Request, items: list[Any]) -> None:
        for item in items[: replies.MOST_ITEMS]:
            try:
                request.take(item)
            except MemsyncError as error:
                if error.code not in ("model_reply", "invalid", "secret", "too_large"):
                    raise
                self._skipped.append(Unused(item=replies.named(item), reason=masked(error.message)))
        if items[replies.MOST_ITEMS :]:
            reason = f"only its first {replies.MOST_ITEMS} items are read"
            self._skipped.append(Unused(item="the rest of a reply", reason=reason))

    def _so_far(self) -> str:
        if not self._made:
            return ""
        if self._dry_run:
            found = ", ".join(f'"{headline(each)}"' for each in self._made)
            return f"; until then it would have proposed {found}"
        return f"; what was proposed until then ({len(self._made)}) waits in `memsync review`"

    def _draw(self, piece: str, path: Path, layer: str, waiting: list[Proposal], item: Any) -> None:
        drawn, project = extraction.accepted(item, piece), self._project
        hits = similar_entries(project, drawn.text)
        with project.reading() as views:
            alike = [view.entry(row) for hit in hits for view in views if (row := view.row(hit.id))]
        reading = read(drawn.text)
        for other in (*alike, *waiting, *self._made):
            if other.layer not in layers_above(layer) or not is_standing(other):
                continue
            likeness = compare(read(other.text), reading)
            if other.text == drawn.text or (likeness and not (likeness.quotes or likeness.adds)):
                raise replies.refusal(f"{other.id[:8]} says that already")
            if likeness and likeness.quotes:
                drawn.evidence.append(f"Check: it may contradict {other.id[:8]}.")
        name = path.name.encode(errors="replace").decode()
        with project.writing(undo=self._dry_run) as views:
            entry = propose_entry(
                project,
                drawn.text,
                kind=drawn.kind,
                via="agent:extract",
                layer=layer,
                evidence=[masked(f"Drawn from {name} by {self._model.name}."), *drawn.evidence],
                within=views,
            )
            if entry is None:
                raise replies.refusal("it is known, or was reviewed before")
            self._keep(views.private, entry)

    def _merge(self, group: Group, item: Any) -> None:
        merge = merging.accepted(item, group.entries, is_core=group.is_core)
        ids = [entry.id for entry in merge.sources]
        if any(id_ in made.supersedes for made in self._made for id_ in ids):
            raise replies.refusal("another merge replaces one of its entries")
        terms = Terms(
            "agent:consolidate",
            "merge",
            base=_heads(group, merge.sources),
            evidence=(f"Written by {self._model.name}.", *merge.doubts),
        )
        titles = {entry.title for entry in merge.sources} - {None}
        with self._project.writing(undo=self._dry_run) as views:
            view = _view_of(views, group)
            rows = [row for id_ in ids if (row := view.row(id_)) and is_unchanged(row, terms)]
            if len(rows) < len(ids):
                raise replies.refusal("one of its entries has changed meanwhile")
            state = changed(
                with_content({}, rows[0].state),
                text=merge.text,
                title=titles.pop() if len(titles) == 1 else None,
                tags=[tag for entry in merge.sources for tag in entry.tags],
                supersedes=ids,
                **{_finding(group, merge.sources): True},
            )
            if earlier(view, state):
                raise replies.refusal("a merge of these entries was reviewed before")
            self._keep(view, submit_proposal(self._project, views, view, state, terms))
        if not self._dry_run:
            self._project.callbacks.after_change(self._project)

    def _keep(self, view: View, entry: Entry) -> None:
        if row := view.row(entry.id):
            self._made.append(as_proposal(entry, row.state))


def _view_of(views: Views, group: Group) -> View:
    """A merge stays in the scope of its sources."""
    return views.team if group.entries[0].scope == "team" else views.private


def _heads(group: Group, entries: list[Entry]) -> tuple[str, ...]:
    return tuple(sorted(head for entry in entries for head in group.heads[entry.id]))


def _finding(group: Group, entries: list[Entry]) -> str:
    return finding_field("merge", _heads(group, entries))


class Unused(Value):
    item: str  # the start of its text, or which request it was
    reason: str

    def __str__(self) -> str:
        return f"{self.item}: {self.reason}"


class Proposed(Value):
    proposals: tuple[Proposal, ...]  # in a dry run, those that would be made
    skipped: tuple[Unused, ...]  # what the model said that was not taken
    requests: int
    unfinished: bool  # the limit of requests was reached
