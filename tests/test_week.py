"""A team's first week in a monorepo, with a relay, daemons and an assistant."""

import json
import shutil

import anyio
import pytest
from mcp import Client, StdioServerParameters

from memsync.errors import MemsyncError
from tests.kit import BIN, ROOT, git, until, write

BILLING, RENAMED = "services/billing", "services/invoicing"


@pytest.fixture
def team(person, relay):
    """Ana and Ben run daemons. Cy syncs by hand."""
    ana, ben, cy = map(person, ("ana", "ben", "cy"))
    shutil.copytree(ROOT / "examples" / "monorepo", ana.repo, dirs_exist_ok=True)
    write(ana.repo, {"CLAUDE.md": "Answer briefly.\n"})
    git(ana.repo, "add", "-A")
    git(ana.repo, "commit", "-qm", "Start")
    ana.init().run("import", "memory.jsonl")
    ana.brain.add_remote("origin", relay.url)
    invite = ana.brain.invite().invite
    for other in (ben, cy):
        git(other.repo, "pull", "-q", ana.repo, "main")
        other.join(invite)
    try:
        for each in (ana, ben):
            each.run("daemon", "start")
        yield ana, ben, cy
    finally:
        for each in (ana, ben):
            each.run("daemon", "stop")


def applying(brain, path="."):
    return "\n".join(entry.text for entry in brain.effective(path).entries)


def agree(*people):
    until(lambda: len({each.brain.status().digest for each in people}) == 1)


def an_assistant_learns_and_a_teammates_prompt_hears(ana, ben):
    ben.run("install", "claude")
    event = json.dumps({"session_id": "s", "cwd": str(ben.repo), "prompt": "Fix refund webhooks"})
    assert "whole number of cents" in ben.run("hook", "session-start", stdin=event).stdout
    env = ana.env | {"CLAUDE_PROJECT_DIR": str(ana.repo)}
    server = StdioServerParameters(command=f"{BIN}/memsync", args=["mcp"], env=env)

    async def session():
        async with Client(server) as client:
            await client.call_tool("memory_add", {"text": "Refund webhooks arrive twice."})
            return await client.call_tool("context", {"task": "round the tax of an invoice"})

    assert f"{BILLING}/src/billing/tax.py" in anyio.run(session).content[0].text
    agree(ana, ben)
    assert "arrive twice" in ben.run("hook", "prompt", stdin=event).stdout


def an_override_in_a_worktree_reaches_every_branch(ana, ben, folder):
    git(ben.repo, "worktree", "add", "-qb", "cart", folder)
    ben.run(
        "add", "Run tests with playwright.", "--key", "test-runner", cwd=folder / "packages/web"
    )
    agree(ana, ben)
    web, api = applying(ana.brain, "packages/web"), applying(ana.brain, "packages/api")
    assert "playwright" in web and "vitest" not in web
    assert "vitest" in api and "playwright" not in api
    with pytest.raises(MemsyncError, match="locked"):
        ben.open(folder).add("Floats will do.", key="money", layer="packages/web")


def a_disagreement_keeps_both_sides_until_it_is_settled(ana, ben, cy):
    [deploy] = cy.brain.list(kind="procedure")
    for each, minutes in ((ana, "30"), (cy, "5")):
        each.brain.edit(deploy.id, text=deploy.text.replace("10", minutes))
    cy.brain.sync()
    [conflict] = until(ben.brain.conflicts)
    sides = {version.author: version.rev for version in conflict.versions}
    assert sorted(sides) == ["ana", "cy"]
    ben.run("resolve", deploy.id, "--take", sides["ana"])
    agree(ana, ben)
    assert not ana.brain.conflicts() and "wait 30 minutes" in applying(ana.brain)


def a_renamed_package_keeps_its_entries_on_both_branches(ana, ben):
    git(ben.repo, "switch", "-qc", "rename")
    git(ben.repo, "mv", BILLING, RENAMED)
    git(ben.repo, "commit", "-qm", "Rename")
    for command in ("status", "layers", "validate"):
        assert f"memsync layers move {BILLING} {RENAMED}" in ben.run(command).stderr
    ben.run("layers", "move", BILLING, RENAMED)
    agree(ana, ben)
    for each, folder in ((ben, RENAMED), (ana, BILLING)):
        assert "pytest" in applying(each.brain, folder)
        assert "layers move" not in each.run("status").stderr


def a_pasted_secret_is_refused_or_erased(ana, ben):
    with pytest.raises(MemsyncError, match="credential"):
        ben.brain.add("Staging is postgres://admin:" + "Zx81kQp0sLm3@db.internal/app")
    slip = ben.brain.add("The door opens to purple otter.").entry
    agree(ana, ben)
    ana.run("export", "--agents-md")
    assert "otter" in (ana.repo / "AGENTS.md").read_text()
    assert "updated the export AGENTS.md" in ana.run("erase", slip.id, "--yes").stderr
    assert "otter" not in (ana.repo / "AGENTS.md").read_text()
    agree(ana, ben)
    assert not ben.brain.search("otter").results


def a_leaver_reads_nothing_new(ana, ben, cy):
    ana.run("members", "remove", "cy")
    ana.brain.add("Prices rise in March.")
    until(lambda: "March" in applying(ben.brain))
    assert "removed" in cy.error("sync")["message"]
    assert "March" not in applying(cy.brain)


def eject_leaves_files_that_editors_load(ben):
    assert "memsync daemon stop" in ben.run("eject").stderr
    root = (ben.repo / "AGENTS.md").read_text()
    assert root.startswith("# Shop") and "March" in root and "otter" not in root
    assert "pytest" in (ben.repo / RENAMED / "AGENTS.md").read_text()
    assert (ben.repo / "CLAUDE.md").read_text() == "Answer briefly.\n\n@AGENTS.md\n"
    assert (ben.repo / RENAMED / "CLAUDE.md").read_text() == "@AGENTS.md\n"
    assert not (ben.repo / ".mcp.json").exists()


def test_a_team_adopts_memsync_works_for_a_week_and_leaves(team, tmp_path):
    ana, ben, cy = team
    an_assistant_learns_and_a_teammates_prompt_hears(ana, ben)
    an_override_in_a_worktree_reaches_every_branch(ana, ben, tmp_path / "cart")
    a_disagreement_keeps_both_sides_until_it_is_settled(ana, ben, cy)
    a_renamed_package_keeps_its_entries_on_both_branches(ana, ben)
    a_pasted_secret_is_refused_or_erased(ana, ben)
    a_leaver_reads_nothing_new(ana, ben, cy)
    eject_leaves_files_that_editors_load(ben)
