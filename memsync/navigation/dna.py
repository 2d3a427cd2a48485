"""Describes the whole project: languages, architecture, busy and stable folders, and a map."""

from __future__ import annotations

from memsync.code import graph
from memsync.code.history import History
from memsync.code.view import CodeView
from memsync.navigation.code_access import git_history, with_code
from memsync.navigation.code_profile import profile_code, type_coverage
from memsync.navigation.results import Architecture, Area, Dna, LanguageShare, Zone
from memsync.project.project import Project


def project_dna(project: Project) -> Dna:
    """Returns the project's languages, architecture, zones, cycles, type coverage and map."""
    return with_code(project, lambda view: _dna(view, git_history(project)))


def _dna(view: CodeView, history: History) -> Dna:
    found = profile_code(view, history.churn())
    typed = type_coverage(view, found.sources)
    total = len(view.paths)
    return Dna(
        summary=found.summary,
        files=total,
        languages=tuple(
            LanguageShare(
                name=name,
                files=files,
                share=round(files / total, 3),
                type_coverage=_share(*typed.get(name, (0, 0))),
            )
            for name, files in found.languages
        ),
        architecture=Architecture(
            style=found.styles[0].name if found.styles else "unknown",
            evidence=tuple(f"{each.name}: {each.evidence}" for each in found.styles),
        ),
        hot_zones=tuple(Zone(**each._asdict()) for each in found.hot),
        stable_zones=tuple(Zone(**each._asdict()) for each in found.stable),
        cycles=tuple(graph.cycles(view.dependencies())),
        type_coverage=_share(sum(n for n, _ in typed.values()), sum(n for _, n in typed.values())),
        file_map=tuple(Area(**each._asdict()) for each in found.areas),
    )


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 3) if whole else None
