"""Compiling a packet for a task, and counting what packets have saved."""

from __future__ import annotations

import os
from contextlib import suppress

from memsync.agents.uncommitted import work_in
from memsync.brain.secrets import masked
from memsync.brain.state import one_of
from memsync.code.view import CodeView
from memsync.context import compiler
from memsync.context.candidates import Candidate, Candidates, Spot
from memsync.context.compiler import Compiled, Request
from memsync.context.credit import credits_of, kind_of, storable
from memsync.context.intent import Work
from memsync.context.overview import headed, overview
from memsync.context.packet import Packet, Rule, Steered
from memsync.context.policy import Steering, Weights
from memsync.context.tokens import estimate
from memsync.context.word_seeds import match
from memsync.entries.search import target_path
from memsync.errors import MemsyncError
from memsync.log.chains import now
from memsync.log.codec import digest
from memsync.navigation.queries import git_history, with_code
from memsync.project import settings
from memsync.project.project import Project
from memsync.recall.packet_entries import recall_entries
from memsync.recall.routing import is_match
from memsync.recall.task import LONGEST, read_task
from memsync.search.model import any_loaded, is_latin_script
from memsync.usage.ledger import Use
from memsync.usage.store import Usage
from memsync.usage.uses import Uses
from memsync.validate.flaws import doubter

_TOGETHER = 2  # commits, before two files count as changing together
_OF_A_TASK = 2000  # characters that are remembered
_LARGEST = 1 << 62  # a stored number has 64 bits


def build_context(
    project: Project,
    task: str = "",
    *,
    path: str | os.PathLike[str] = ".",
    budget: int | None = None,
    mode: str = "auto",
) -> Packet:
    """The entries and code that a task needs at `path`, in at most `budget` tokens."""
    return build_packet(project, task, path, budget, mode, is_noted=True)


def build_packet(
    project: Project,
    task: str,
    path: str | os.PathLike[str],
    budget: int | None,
    mode: str,
    *,
    is_noted: bool,
) -> Packet:
    """Unless it `is_noted`, `stats` does not count it and `outcome` cannot judge it."""

    mode = one_of("search mode", mode, ("auto", "keyword", "hybrid"))
    if budget is None:
        budget = settings.load(project.checkout)["context.budget"]
    if type(budget) is not int or budget < 1:
        raise MemsyncError("invalid", "the budget must be at least 1 token", "try 4000")
    with project.reading() as views:
        request = Request(read_task(task), *target_path(project, views, path), budget)
    usage, version, weights = None, 0, {}
    with suppress(MemsyncError), (usage := Usage(project.checkout.local)).ledger() as ledger:
        version, weights = ledger.active, ledger.weights()
    packet, use, saved = with_code(
        project, lambda view: compile_task(project, view, request, mode, version, weights)
    )
    if usage and is_noted:
        use = use._replace(task=masked(storable(task[:LONGEST]))[:_OF_A_TASK])
        with suppress(MemsyncError):  # a full disk must not cost the packet
            usage.note_packet(use, saved, os.fsencode(project.root))
    return packet


def compile_task(
    project: Project, view: CodeView, request: Request, mode: str, version: int, weights: Weights
) -> tuple[Packet, Use, int]:

    if fields := work_in(project.checkout, view):
        request = request._replace(work=Work(*fields))
    task, path, is_file, budget, work = request
    matches = match(view, task, request.prefix)
    near, backlog = _near(project, view, task.text, mode, has_matches=bool(matches))
    history = git_history(project)
    together = history.of(path).changes_with if is_file else ()
    companions = [other for other, commits in together if commits >= _TOGETHER]
    code = compiler.choose_code(view, request, matches, near, history.churn(), companions)
    files = compiler.files_at_hand(request, code)
    # Loading the model takes longer than all the rest, so the code's matches are enough.
    is_enough = mode == "auto" and matches and not any_loaded()
    recalled = recall_entries(
        project, task, path, files, "keyword" if is_enough else mode, is_file=is_file
    )
    about = overview(view, request, history.churn())
    rest = request._replace(budget=budget - about.tokens) if about else request
    doubts = doubter(project.checkout, view, history, project.repo)
    entries = {each.entry.id: each.entry for each in recalled.entries}
    steering = Steering(weights, view, entries) if weights else None
    compiled = compiler.pack(view, rest, code, recalled.entries, doubts, steering, recalled.unread)
    compiled = headed(compiled, about) if about else compiled
    warnings = (*compiled.warnings, recalled.note, backlog)
    packet = Packet(
        id=digest("packet", f"{task.text}\0{compiled.text}".encode(), 8).hex(),
        text=compiled.text,
        tokens=estimate(compiled.text),
        budget=budget,
        mode="hybrid" if near else recalled.mode,
        items=tuple(each.item for each in compiled.forms),
        warnings=tuple(filter(None, warnings)),
    )
    if steering:
        keys = sorted(steering.seen & weights.keys())
        rules = tuple(Rule(type=key[0], subject=key[1], weight=weights[key]) for key in keys)
        packet = packet._replace(policy=Steered(version=version, rules=rules))
    kind = kind_of(task, work.kind if work else None)
    credits = credits_of(compiled.forms, view, entries)
    asked = storable(path), is_file, min(budget, _LARGEST)
    use = Use(packet.id, now(), "", *asked, packet.tokens, kind, version, credits)
    matched = {r.entry.id for r in recalled.entries if r.entry.scope != "repo" and is_match(r)}
    Uses(project.checkout.local).note(matched.intersection(item.id for item in packet.items))
    return packet, use, _saved(view, compiled)


def _near(
    project: Project, view: CodeView, task: str, mode: str, *, has_matches: bool
) -> tuple[Candidates, str | None]:
    """The code close to the task in meaning, if that is asked for, quick or all there is."""

    is_spared = mode == "auto" and has_matches and not any_loaded()
    if is_spared or mode == "keyword" or not task or not is_latin_script(task):
        return {}, None
    from memsync.project import vector_indexes  # noqa: PLC0415 - slow to import

    with suppress(MemsyncError):  # the search of the entries says why
        if model := vector_indexes.model_for(project.checkout):
            from memsync.navigation import code_vectors  # noqa: PLC0415 - slow to import

            if mode == "hybrid" or code_vectors.folder_of(project).exists():
                found, missing = code_vectors.near(project, view, model, task)
                note = f"{missing:,} symbols are not embedded yet; run `memsync index --embed`"
                why = "is close to the task in meaning"
                near = {Spot(*at): Candidate(worth, why) for at, worth in found.items()}
                return near, note if missing else None
    return {}, None


def _saved(view: CodeView, compiled: Compiled) -> int:
    """Against pasting each file of which the packet has a body or the skeleton."""

    items = [each.item for each in compiled.forms if each.item.path in view.paths]
    files = {i.path for i in items if i.path and (i.detail == "body" or i.type == "skeleton")}
    whole = sum(estimate("\n".join(view.lines(path))) for path in files)
    return max(0, whole - sum(item.tokens for item in items))
