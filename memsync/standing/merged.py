"""Frees an entry once its branch's work is merged, and renews what review changed of that work."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from memsync.brain.entry import headline
from memsync.brain.evidence import Work, citations, facts, waits_for_branch, with_facts
from memsync.brain.state import State
from memsync.brain.view import Row, View
from memsync.code import changes
from memsync.log.chains import now
from memsync.project.project import Project
from memsync.project.results import Flaw
from memsync.project.views import Views
from memsync.standing import branches
from memsync.standing.default_branch import default_refs, fork_point
from memsync.standing.worktree import Worktree
from memsync.system import caches, git
from memsync.system.git_folder import head_stamp

VIA = "agent:branches"
_MAX_COMMITS = 30  # of the default branch, in which the work may have been before it changed again
_KEPT_MS = 90 * 86_400_000  # after a merge, since history that is rewritten would lose its commit
_UNSEEN_MS = 30 * 86_400_000  # until then, the branch may be in another of the author's clones


def follow_branches(project: Project) -> None:
    """Writes a revision for each entry whose work is on the default branch, or has changed here."""
    with project.reading_without_personal() as views:
        rows = [(view.scope, row, _is_own(views, view, row)) for view, row in _on_branches(views)]
    tree, refs = Worktree(project.checkout), default_refs(project.root)
    note = project.checkout.notes / "branches"
    seen = ascii((head_stamp(project.root), refs, [row.parents for _, row, _ in rows])).encode()
    if not refs or caches.load(note, seen):
        return
    default, changed = next(iter(refs.values())), []
    for scope, row, is_own in rows:
        works = facts(row.state, Work)
        if merged := max((work.merged for work in works), default=0):
            changed += [(scope, row, with_facts(row.state, Work, ()))] * (now() - merged > _KEPT_MS)
        elif commit := _merged_at(tree, default, row.state):
            # A checkout from before the merge must go on waiting.
            kept = (work._replace(base=commit, merged=now()) for work in works if work.waits)
            changed.append((scope, row, with_facts(row.state, Work, kept)))
        elif is_own and (state := _renewed(project, tree, row.state)) != row.state:
            changed.append((scope, row, state))
    if changed:
        with project.writing() as views:
            for scope, row, state in changed:
                view = views.team if scope == "team" else views.private
                is_same = (latest := view.row(row.id)) and latest.parents == row.parents
                if is_same and (view is views.private or project.may_write_to_team(views)):
                    project.writer(views, view, via=VIA).write_facts(row, state)
    caches.save(note, seen, True)


def abandoned_flaws(project: Project, views: Views) -> Iterator[Flaw]:
    """Yields this user's entries that wait for a branch which is gone, and was never merged."""
    own = [
        (view, row)
        for view, row in _on_branches(views)
        if waits_for_branch(row.state) and _is_own(views, view, row)
    ]
    if not own or not (defaults := default_refs(project.root)):
        return
    refs = git.run_text(project.root, "for-each-ref", "--format=%(refname)").split("\n")
    tree, clone = Worktree(project.checkout), branches.clone_id(project.checkout)
    for view, row in own:
        works = facts(row.state, Work)
        is_known = (
            any(work.clone == clone for work in works) or now() - row.last_change > _UNSEEN_MS
        )
        exists = any(ref.endswith(f"/{work.branch}") for work in works for ref in refs)
        is_here = any(branches.is_present(work, tree.data) for work in works)
        is_merged = (_merged_at(tree, commit, row.state) for commit in defaults.values())
        if is_known and not (exists or is_here or works[0].merged or any(is_merged)):
            message = (
                f"{headline(view.entry(row))} (its branch {works[0].branch} is gone, unmerged)"
            )
            advice = f"`memsync archive {row.id[:8]}`"
            yield Flaw(type="abandoned", id=row.id, message=message, suggestion=advice)


def _on_branches(views: Views) -> Iterator[tuple[View, Row]]:
    return ((v, row) for v in views.team_and_private for row in v.on_branches() if not row.disputed)


def _is_own(views: Views, view: View, row: Row) -> bool:
    return view is views.private or view.author(row.credit) == views.private.name(b"")


def _merged_at(tree: Worktree, default: str, state: State) -> str:
    """Returns the first commit of the default branch that has an entry's work, or nothing."""
    for work in facts(state, Work):
        paths = [f":(literal){path}" for path, _, _ in branches.files_of(work)]
        span = f"{work.base}..{default}" if work.base.isalnum() else default
        asked = ("rev-list", f"-n{_MAX_COMMITS}", "--first-parent", "--reverse", span, "--", *paths)
        for commit in (*(tree.git(*asked) or "").split(), default) if paths else ():
            if branches.is_present(work, partial(tree.committed, commit)):
                return commit
        for cited, *_ in citations(state).values() if work.waits == "citations" else ():
            from memsync.standing.locate import code_in  # noqa: PLC0415 - loads tree_sitter

            if code_in(cited.path, tree.committed(default, cited.path), cited):
                return default
    return ""


def _renewed(project: Project, tree: Worktree, state: State) -> State:
    """Returns the state with the branch's present work, if what it has is no longer all here."""
    works = facts(state, Work)
    if any(branches.share_present(work, tree.data) == 1 for work in works):
        return state
    fork = fork_point(project.root)
    old = next((work for work in works if fork and work.branch == fork.branch), None)
    if not (fork and old):
        return state
    only = [path for path, _, _ in branches.files_of(old)]
    new = branches.work_of(
        project.checkout, fork, old.waits, changes.since(tree.root, fork.base), only
    )
    return with_facts(state, Work, [new, old]) if new.files and new not in works else state
