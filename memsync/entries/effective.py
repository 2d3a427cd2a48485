"""The `effective` command: which entries apply to a file or folder, and which are hidden."""

from __future__ import annotations

import os

from memsync.brain.layers import Effective, effective, layers_above
from memsync.brain.state import checked
from memsync.entries.overrides import placed_entries
from memsync.entries.reader import Reader
from memsync.project.project import Project
from memsync.project.views import Views


def effective_entries(
    project: Project,
    path: str | os.PathLike[str] = ".",
    *,
    as_of: str | None = None,
    known: bool = False,
) -> Effective:
    """Returns what applies to a file or folder, outermost layer first, and what is hidden there."""
    reader = Reader(project, as_of, known)
    with reader.views() as views:
        target, is_file = target_path(project, views, path)
        above = layers_above(target)
        rows = {(v.scope, r.id): (v, r) for v in views for at in above for r in v.in_layer(at)}
        in_place = [
            e for e in reader.repo_entries.entries(views.team, above) if e.status == "active"
        ]
        entries = (
            placed_entries(project.checkout, reader.repo_entries, rows.values(), above) + in_place
        )
        aliases = reader.repo_entries.aliases(entries)
        found = effective(entries, target, is_file=is_file, aliases=aliases)
        return found._replace(entries=tuple(reader.marked(views, found.entries)))


def target_path(project: Project, views: Views, typed: str | os.PathLike[str]) -> tuple[str, bool]:
    """Returns a typed path from the root, and whether it is a file. It need not exist yet."""
    target = project.checkout.relative(typed)
    checked(layer=target)
    if os.path.exists(project.root / target):
        return target, not project.checkout.has_folder(target)
    is_layer = any(any(view.in_layer(target)) for view in views)
    has_suffix = "." in target.rpartition("/")[2][1:]
    return target, has_suffix and not is_layer and not os.fspath(typed).endswith("/")
