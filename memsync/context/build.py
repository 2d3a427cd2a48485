"""The `context` command: gathers a task's code and entries, compiles a packet and records it."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from memsync.agents.uncommitted import uncommitted_work
from memsync.brain.entry import Entry
from memsync.brain.secrets import masked
from memsync.brain.state import one_of
from memsync.code.view import CodeView
from memsync.context import compiler
from memsync.context.candidates import Candidate, Candidates, Spot
from memsync.context.compiler import Compiled, Request
from memsync.context.credit import credits_of, storable, task_kind
from memsync.context.entries import packet_entries
from memsync.context.entry_worth import is_match
from memsync.context.intent import Work, is_vague
from memsync.context.overview import overview, with_overview
from memsync.context.packet import Packet, Rule, Steered
from memsync.context.policy import Steering, Weights
from memsync.context.review import diff_to_review, for_review
from memsync.context.task import MAX_TASK_CHARS, read_task
from memsync.context.tokens import estimate_tokens
from memsync.context.word_seeds import match
from memsync.entries.effective import target_path
from memsync.errors import MemsyncError
from memsync.log.chains import now
from memsync.log.codec import digest
from memsync.navigation.code_access import git_history, with_code
from memsync.project import settings
from memsync.project.project import Project
from memsync.search.model import any_loaded, is_latin_script
from memsync.usage.ledger import PacketUse
from memsync.usage.store import UsageStore
from memsync.usage.uses import UseCounts

_MIN_SHARED_COMMITS = 2  # before two files count as changing together
_MAX_STORED_TASK_CHARS = 2000
_MAX_STORED_BUDGET = 1 << 62  # a stored number has 64 bits


def build_context(
    project: Project,
    task: str = "",
    *,
    path: str | os.PathLike[str] = ".",
    budget: int | None = None,
    mode: str = "auto",
    since: str | None = None,
    leave_out: Callable[[Entry], bool] | None = None,
) -> Packet:
    """Compiles and records a packet for a task at `path`, in at most `budget` tokens.

    With `since`, it is for reviewing what this checkout has and that commit lacks.
    """
    return build_packet(
        project, task, path, budget, mode, is_noted=True, since=since, leave_out=leave_out
    )


def build_packet(
    project: Project,
    task: str,
    path: str | os.PathLike[str],
    budget: int | None,
    mode: str,
    *,
    is_noted: bool,
    since: str | None = None,
    leave_out: Callable[[Entry], bool] | None = None,
) -> Packet:
    """Compiles a packet. `stats` and `outcome` know of it only if it `is_noted`.

    `leave_out` picks the entries that the reader has already.
    """
    mode = one_of("search mode", mode, ("auto", "keyword", "hybrid"))
    if budget is None:
        budget = settings.load(project.checkout)["context.budget"]
    if type(budget) is not int or budget < 1:
        raise MemsyncError("invalid", "the budget must be at least 1 token", "try 4000")
    with project.reading() as views:
        request = Request(read_task(task), *target_path(project, views, path), budget)
    usage, version, weights = None, 0, {}
    with suppress(MemsyncError), (usage := UsageStore(project.checkout.local)).ledger() as ledger:
        version, weights = ledger.active, ledger.weights()
    diffs = diff_to_review(project, request.task, since)

    def compile_(view: CodeView) -> tuple[Packet, PacketUse, int]:
        asked = for_review(project, view, request, diffs) if diffs else request
        return _compile(project, view, asked, mode, version, weights, leave_out)

    packet, use, saved = with_code(project, compile_)
    if usage and is_noted:
        use = use._replace(task=masked(storable(task[:MAX_TASK_CHARS]))[:_MAX_STORED_TASK_CHARS])
        with suppress(MemsyncError):  # a full disk must not cost the packet
            usage.note_packet(use, saved, os.fsencode(project.root))
    return packet


def _compile(
    project: Project,
    view: CodeView,
    request: Request,
    mode: str,
    version: int,
    weights: Weights,
    leave_out: Callable[[Entry], bool] | None,
) -> tuple[Packet, PacketUse, int]:
    """Returns the packet, its record for the ledger, and the number of tokens that it saved."""
    if not request.checked and (fields := uncommitted_work(project.checkout, view)):
        request = request._replace(work=Work(*fields))
    task, path, is_file, budget, work, *_ = request
    words = "" if request.checked and is_vague(task) else task.text  # "review this" names no code
    matches = match(view, task, request.prefix) if words == task.text else {}
    near, backlog = _match_by_meaning(project, view, words, mode, has_matches=bool(matches))
    history = git_history(project)
    together = history.of(path).changes_with if is_file else ()
    companions = [other for other, commits in together if commits >= _MIN_SHARED_COMMITS]
    code = compiler.choose_code(view, request, matches, near, history.churn(), companions)
    files = compiler.likely_files(request, code)
    # Loading the model takes longer than all the rest, so the code's matches are enough.
    skips_model = mode == "auto" and matches and not any_loaded()
    recalled = packet_entries(
        project, request, files, "keyword" if skips_model else mode, leave_out
    )
    about = overview(view, request, history.churn())
    rest = request._replace(budget=budget - about.tokens) if about else request
    entries = {each.entry.id: each.entry for each in recalled.entries}
    steering = Steering(weights, view, entries) if weights else None
    compiled = compiler.pack(view, rest, code, recalled.entries, steering, recalled.unread)
    compiled = with_overview(compiled, about) if about else compiled
    warnings = (*compiled.warnings, recalled.note, backlog)
    packet = Packet(
        id=digest("packet", f"{task.text}\0{compiled.text}".encode(), 8).hex(),
        text=compiled.text,
        tokens=estimate_tokens(compiled.text),
        budget=budget,
        mode="hybrid" if near else recalled.mode,
        items=tuple(each.item for each in compiled.forms),
        warnings=tuple(filter(None, warnings)),
    )
    if steering:
        keys = sorted(steering.seen & weights.keys())
        rules = tuple(Rule(type=key[0], subject=key[1], weight=weights[key]) for key in keys)
        packet = packet._replace(policy=Steered(version=version, rules=rules))
    kind = task_kind(task, work.kind if work else None)
    credits = credits_of(compiled.forms, view, entries)
    asked = storable(path), is_file, min(budget, _MAX_STORED_BUDGET)
    use = PacketUse(packet.id, now(), "", *asked, packet.tokens, kind, version, credits)
    matched = {r.entry.id for r in recalled.entries if r.entry.scope != "repo" and is_match(r)}
    UseCounts(project.checkout.local).note(matched.intersection(item.id for item in packet.items))
    return packet, use, _tokens_saved(view, compiled)


def _match_by_meaning(
    project: Project, view: CodeView, task: str, mode: str, *, has_matches: bool
) -> tuple[Candidates, str | None]:
    """Returns the code that is close to the task in meaning, and a warning if any is unembedded.

    In auto mode it runs only if the model is loaded already, or if no keyword matched.
    """
    skips_model = mode == "auto" and has_matches and not any_loaded()
    if skips_model or mode == "keyword" or not task or not is_latin_script(task):
        return {}, None
    from memsync.navigation import code_vectors  # noqa: PLC0415 - loads sqlite3 and hashlib
    from memsync.project import vector_indexes  # noqa: PLC0415 - loads sqlite3 and hashlib

    with suppress(MemsyncError):  # the search of the entries reports the same error
        model = vector_indexes.model_for(project.checkout)
        if model and (mode == "hybrid" or code_vectors.vectors_folder(project).exists()):
            found, missing = code_vectors.nearest_code(project, view, model, task)
            note = f"{missing:,} symbols are not embedded yet; run `memsync index --embed`"
            why = "is close to the task in meaning"
            near = {Spot(*at): Candidate(worth, why) for at, worth in found.items()}
            return near, note if missing else None
    return {}, None


def _tokens_saved(view: CodeView, compiled: Compiled) -> int:
    """Returns the saving against pasting each file whose body or skeleton is in the packet."""
    items = [each.item for each in compiled.forms if each.item.path in view.paths]
    files = {i.path for i in items if i.path and (i.detail == "body" or i.type == "skeleton")}
    whole = sum(estimate_tokens("\n".join(view.lines(path))) for path in files)
    return max(0, whole - sum(item.tokens for item in items))
