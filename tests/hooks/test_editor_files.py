"""Which instruction files count as loaded by an editor."""

from types import SimpleNamespace

import pytest

from memsync.hooks.editor_files import EditorFiles
from tests.hooks.calls import told
from tests.kit import write

FILES = {
    "agents": ("AGENTS.md", ""),
    "claude": ("CLAUDE.md", ""),
    "gemini": ("GEMINI.md", ""),
    "api-agents": ("api/AGENTS.md", ""),
    "api-claude": ("api/CLAUDE.md", ""),
    "api-gemini": ("api/GEMINI.md", ""),
    "web-claude": ("web/CLAUDE.md", ""),
    "paths": (".claude/rules/py.md", "---\npaths:\n  - '**/*.py'\n---\n"),
    "globs": (".cursor/rules/py.mdc", "---\nglobs: *.py\n---\n"),
    "asked": (".cursor/rules/asked.mdc", "---\ndescription: Releases\n---\n"),
    "applies": (".github/instructions/py.instructions.md", "---\napplyTo: 'api/**'\n---\n"),
    "trigger": (".windsurf/rules/py.md", "---\ntrigger: glob\nglobs: **/*.py\n---\n"),
}


def loaded(person, editor, touched=(), folder="."):
    files = EditorFiles(editor, person.checkout, folder, touched)
    sections = {
        name: SimpleNamespace(scope="repo", source=path, status="archived")
        for name, (path, _) in FILES.items()
    }
    return {name for name, section in sections.items() if files.contain(section)}


@pytest.fixture
def eve(person):
    eve = person("eve")
    write(eve.repo, {path: f"{top}{name}\n" for name, (path, top) in FILES.items()})
    return eve


@pytest.mark.parametrize(
    ("editor", "at_start", "after_reading"),
    [
        ("claude", "claude", "api-claude paths"),
        ("codex", "agents", ""),
        ("copilot", "agents claude gemini", "api-agents api-claude api-gemini applies"),
        ("cursor", "agents", "api-agents globs"),
        ("gemini", "gemini", "api-gemini"),
        ("opencode", "agents", "api-agents"),
        ("vscode", "agents claude", "applies paths"),
        ("windsurf", "agents", "api-agents trigger"),
        ("unknown", "", ""),
    ],
)
def test_nested_files_count_once_the_editor_has_read_there(eve, editor, at_start, after_reading):
    assert loaded(eve, editor) == loaded(eve, editor, ["docs/a.txt"]) == set(at_start.split())
    assert loaded(eve, editor, ["api/v1/a.py"]) == {*at_start.split(), *after_reading.split()}


def test_a_fallback_is_loaded_only_where_the_editors_own_file_is_missing(eve):
    assert loaded(eve, "opencode", folder="web") == {"agents"}
    assert loaded(eve, "opencode", ["web/a.ts"]) == {"agents", "web-claude"}
    (eve.repo / "api/CLAUDE.md").unlink()
    assert loaded(eve, "claude", ["api/a.ts"]) == {"claude"}
    (eve.repo / "CLAUDE.md").unlink()
    assert loaded(eve, "claude", ["api/a.ts", "web/a.ts"]) == {"agents", "api-agents", "web-claude"}


def test_a_nested_file_is_sent_at_a_shell_read_and_not_at_the_editors_own(ana):
    write(ana.repo, {"api/CLAUDE.md": "Amounts are whole cents.\n", "api/a.py": ""})
    read = {"tool_name": "Read", "tool_input": {"file_path": "api/a.py"}}
    shell = {"tool_name": "Bash", "tool_input": {"command": "cat api/a.py"}}
    assert "cents" not in told(ana, "after-tool", "one", **read)
    assert "cents" in told(ana, "after-tool", "two", **shell)
