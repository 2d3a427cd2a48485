"""A data folder as the second release wrote it opens, whole, in every later one."""

import tarfile
from pathlib import Path

from tests.kit import git
from tests.project.clones import listed

FROZEN = Path(__file__).parents[1] / "fixtures" / "data-2" / "home.tar.gz"


def test_a_new_clone_finds_its_entries_vault_counts_and_held_work(person):
    ana = person("ana")
    git(ana.repo, "remote", "add", "origin", "https://example.com/shop.git")
    ana.home.mkdir(mode=0o700)
    with tarfile.open(FROZEN) as archive:
        for member in archive:
            (path := ana.home / member.name).parent.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
            path.write_bytes(archive.extractfile(member).read())
    ana.run("join")
    assert listed(ana) == [
        ("personal", "I prefer tabs."),
        ("private", "My own note."),
        ("team", "Never sent."),
        ("team", "Use UTC everywhere."),
    ]
    brain = ana.open()
    assert brain.vault_get("db") == "lime-heron"
    assert [(entry.text, entry.author) for entry in brain.held()] == [("Retry 429s.", "ben")]
    assert ana.json("show", "70949970", "--usage")["uses"] == 1
    assert [check.name for check in brain.doctor() if check.status == "failed"] == []
