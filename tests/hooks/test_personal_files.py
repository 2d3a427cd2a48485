"""One tool's personal instruction files stay with that tool."""

import re

import pytest

from memsync.mcp.server import answer
from memsync.mcp.spec import TOOLS
from tests.hooks.calls import told
from tests.kit import git, write

# Each file's section is "Deploy by NAME."
FILES = {
    "CONVENTIONS.md": "Deploy by team.",
    "CLAUDE.local.md": "Deploy by local.\n\n@notes/mine.md @CONVENTIONS.md",
    "notes/mine.md": "Deploy by included.",
    "CLAUDE.md": "@.claude/extra.md",
    ".claude/extra.md": "Deploy by extra.",
    ".claude/rules/own.md": "Deploy by rules.",
    "AGENTS.override.md": "Deploy by override.",
    ".cursorrules": "Deploy by cursorrules.",
    "AGENT.md": "Deploy by anyone.",
    ".gitignore": ".claude/\nAGENTS.override.md\n.cursorrules\nAGENT.md\n",
}
FOR_ALL = {"team", "anyone"}
CLAUDES = {"local", "included", "extra", "rules"}


@pytest.fixture
def me(ana):
    write(ana.repo, FILES)
    return ana


def names(text):
    return set(re.findall(r"Deploy by (\w+)", text))


def tool(person, client, name, **arguments):
    with person.acting():
        return answer(TOOLS[name], arguments, person.repo, f"mcp:{client}")[0]


@pytest.mark.parametrize(
    ("editor", "own"), [("codex", set()), ("gemini", set()), ("cursor", {"cursorrules"})]
)
def test_a_hook_sends_no_other_tools_files(me, editor, own):
    assert names(told(me, "session-start", editor=editor)) == FOR_ALL | own
    at_a_prompt = told(me, "prompt", "new", editor=editor, prompt="deploy local included extra")
    assert names(at_a_prompt) <= FOR_ALL


@pytest.mark.parametrize(
    ("client", "own", "loaded"),
    [
        ("claude-code", CLAUDES, CLAUDES | {"team"}),
        ("codex-mcp-client", {"override"}, {"override"}),
        ("cursor-vscode", {"cursorrules"}, set()),
        ("unknown", set(), set()),
    ],
)
def test_the_mcp_server_goes_by_its_clients_name(me, client, own, loaded):
    assert names(tool(me, client, "memory_search", query="deploy", limit=25)) == FOR_ALL | own
    assert names(tool(me, client, "context", task="deploy")) == (FOR_ALL | own) - loaded
    read = [tool(me, client, "memory_get", id=each.id) for each in me.brain.list(scope="repo")]
    assert names("".join(read)) == FOR_ALL | own


def test_the_person_finds_them_all_but_a_packet_may_go_to_any_tool(me):
    assert len(me.brain.search("deploy").results) == 8
    assert names(me.brain.context("deploy").text) == FOR_ALL


def test_import_and_export_give_the_team_none_of_them(me):
    for entry in me.brain.list(scope="repo"):
        me.brain.add(f"Instead of {entry.id}.", key=entry.id)
    me.run("export", "--agents-md")
    assert names((me.repo / "AGENTS.md").read_text()) == {"team"}
    me.run("import")
    assert names(" ".join(entry.text for entry in me.brain.list())) == {"team"}


def test_a_file_is_the_teams_once_git_tracks_it_or_the_team_includes_it(me):
    assert names(me.brain.context("deploy").text) == FOR_ALL
    git(me.repo, "add", "--force", "AGENTS.override.md")
    assert names(me.brain.context("deploy").text) == FOR_ALL | {"override"}
    write(me.repo, {"GEMINI.md": "@notes/mine.md", ".gitignore": "CONVENTIONS.md\n.claude/\n"})
    expected = {"anyone", "override", "included", "cursorrules"}
    assert names(me.brain.context("deploy").text) == expected


def test_where_git_cannot_run_no_ignored_file_is_shared(me, tmp_path):
    no_git = {"PATH": str(tmp_path)}
    briefing = me.run("hook", "session-start", "--editor", "gemini", env=no_git).stdout
    assert names(briefing) == {"anyone"}
    assert "git cannot run" in (done := me.run("import", env=no_git)).stdout + done.stderr
    assert not me.brain.list(scope="team")
