"""Turns a request for a review into one about the diff."""

from __future__ import annotations

from memsync.agents.uncommitted import summarize
from memsync.check.diff_check import changes_since, check_changes
from memsync.code.changes import FileDiff
from memsync.code.languages import language_of
from memsync.code.view import CodeView
from memsync.context.compiler import Request
from memsync.context.intent import Work, is_vague
from memsync.context.task import Task
from memsync.project.project import Project
from memsync.standing.default_branch import fork_point

_MAX_SOURCES, _MAX_FILES = 40, 100


def diff_to_review(project: Project, task: Task, since: str | None) -> dict[str, FileDiff]:
    """Returns the changes `since` a commit or, for a task like "review this", the branch's."""
    if since is None and "review" in task.plain and is_vague(task) and project.checkout.in_git:
        since = fork.base if (fork := fork_point(project.root)) else "HEAD"
    return {} if since is None else changes_since(project, since)


def for_review(
    project: Project, view: CodeView, request: Request, diffs: dict[str, FileDiff]
) -> Request:
    inside = {path: diff for path, diff in diffs.items() if path.startswith(request.prefix)}
    sources = dict([pair for pair in inside.items() if language_of(pair[0])][:_MAX_SOURCES])
    whole_files = [(path, -1, "changed") for path in sources if view.file_list.has(path)]
    kind, phrase, spots = summarize(view, sources) or ("fix", "a small edit", whole_files)
    return request._replace(
        work=Work(kind, phrase, spots, is_reviewed=True),
        checked=check_changes(project, inside),
        changed_files=list(inside)[:_MAX_FILES],
    )
