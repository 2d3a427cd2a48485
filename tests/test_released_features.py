"""What the features above the log have stored, every later release reads.

The fixture grows older, so nothing here may rest on what expires: recent packets and sessions.
"""

import hashlib
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.kit import git

FROZEN = Path(__file__).parent / "fixtures" / "features-1"
TIME, CACHE, CHEQUE = "0a044982", "ab7a7b0d", "0673a101"


def unpack(name, folder):
    """Times are kept, since a use's is its file's."""
    with tarfile.open(FROZEN / name) as archive:
        for member in archive:
            (path := folder / member.name).parent.mkdir(0o700, parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
            os.utime(path, (member.mtime, member.mtime))


@pytest.fixture(params=["as it is", "reindexed"])
def old(person, request):
    ana = person("ana")
    ana.home.mkdir(mode=0o700)
    (ana.home / "device.key").touch(0o600)
    (ana.home / "device.key").write_text("".join((FROZEN / "strings.txt").read_text().split()[1:]))
    unpack("checkout.tar.gz", ana.repo)
    git(ana.repo, "add", ".")
    git(ana.repo, "commit", "-q", "-m", "Start")
    unpack("store.tar.gz", ana.repo / ".git" / "memsync")
    ana.brain = ana.open()
    if request.param == "reindexed":
        ana.brain.reindex()
    return ana


def test_pins_confidence_links_and_the_later_kinds_are_read(old):
    brain = old.brain
    assert brain.show(TIME).pinned and brain.show(CACHE).confidence == 0.6
    assert brain.show("33ed04be").created.startswith("2026-01-12")
    [resource] = brain.search("dispute freezes", kind="resource").results
    assert brain.add(old.repo / "spec.md", kind="resource").entry.id == resource.id
    warning = brain.show("aa810445")
    assert (warning.kind, warning.scope, warning.via) == ("warning", "private", "agent:security")
    assert warning.text == "tax.py: eval runs a string as code"
    handoff = brain.show("e621a6d6")
    assert (handoff.kind, handoff.scope, handoff.status) == ("handoff", "private", "active")
    assert all(part in handoff.text for part in ("Goal: Retry refunds", "Fake the clock"))
    assert brain.status().unreadable == 0


def test_proposals_wait_and_verdicts_stand(old):
    brain = old.brain
    waiting = {proposal.action: proposal for proposal in brain.proposals()}
    assert {action: each.text for action, each in waiting.items()} == {
        "add": "Review within a day.",
        "edit": "Use UTC everywhere, even in logs.",
    }
    assert brain.approve(waiting["edit"].id).id.startswith(TIME)
    assert brain.show(TIME).text == "Use UTC everywhere, even in logs."
    settled = [brain.show(id_) for id_ in ("4cb34eaa", "1d7cf131", "5adec8bb")]
    assert [entry.status for entry in settled] == ["active", "archived", "archived"]


def test_uses_outcomes_and_the_policy_are_read(old):
    brain = old.brain
    assert old.json("show", CHEQUE, "--usage")["uses"] == 5
    stats = brain.stats()
    assert stats.total.packets == 6
    assert {(each.model, each.outcomes) for each in stats.models} == {("small", 1), (None, 5)}
    [policy] = brain.policies()
    assert policy.active and [rule.subject[:8] for rule in policy.rules] == [CHEQUE]
    assert "cheque" not in brain.context("give the money back").text
    brain.roll_back()
    assert "cheque" in brain.context("give the money back").text


def test_an_edited_page_of_the_wiki_changes_its_entry(old):
    page = old.repo / "wiki" / "gotchas" / "Cache.md"
    page.write_text(page.read_text().replace("after a deploy", "for a minute"))
    done = old.brain.import_files("wiki")
    assert (done.added, done.updated) == (0, 1)
    assert old.brain.show(CACHE).text == "The cache may be stale for a minute. See [[Time]]."


def test_an_exported_block_and_an_installed_editor_are_taken_out_whole(old):
    assert len(old.brain.search("weekdays").results) == 1
    old.run("export", "--remove")
    assert (old.repo / "AGENTS.md").read_text() == "# Shop\n\nOur own words.\n"
    config = (old.repo / ".mcp.json").resolve()
    (old.home / "installs").mkdir()
    name = hashlib.sha256(bytes(config)).hexdigest()[:32]
    shutil.copy(FROZEN / "install-note.json", old.home / "installs" / name)
    old.run("uninstall", "claude")
    assert json.loads(config.read_text()) == {"mcpServers": {}}
    assert not (old.repo / ".claude").exists()
