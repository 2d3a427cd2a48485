"""A team that the first release made, upgraded one laptop at a time."""

import pytest

from tests.kit import Person
from tests.project.clones import Host


class Laptop(Person):
    """Runs the first release until it is upgraded."""

    def __init__(self, clone, release):
        super().__init__(clone.name, clone.home, clone.repo)
        self._release = release

    @property
    def env(self):
        return super().env | self._release

    def upgrade(self):
        self._release = {}

    def add(self, text, *words):
        return self.json("add", text, *words)["entry"]["id"]

    def texts(self, scope="team"):
        return sorted(entry["text"] for entry in self.json("list", "--scope", scope))


def level(*people):
    """Syncs everyone, checks that they agree, and returns the team's texts."""
    for person in (*people, *people[:-1]):
        person.run("sync")
    found = [person.json("status") for person in people]
    assert len({status["digest"] for status in found}) == 1
    assert {(status["unreadable"], status["unpushed"]) for status in found} == {(0, 0)}
    return people[0].texts()


@pytest.mark.parametrize("carrier", ["git", "relay"])
def test_old_and_new_versions_agree_at_every_step(tmp_path, first_release, carrier, request):
    host = Host(tmp_path)
    ana, ben, cy = (Laptop(host.clone(name), first_release) for name in ("ana", "ben", "cy"))
    ana.run("init", "--name", "ana")
    url = "git+origin" if carrier == "git" else request.getfixturevalue("relay").url
    ana.run("remote", "add", "origin", url)
    steps = ana.add("Test.\nBuild.\nShip.")
    secret = ana.add("The door code is plum-heron-4471.")
    invite = ana.json("invite")["invite"]
    for person in (ben, cy):
        person.run("join", invite, "--name", person.name)
    ben.add("Ben's own", "--private")
    ben.run("edit", steps, "--text", "Test.\nBuild.\nShip.\nWatch.")

    ben.upgrade()  # with that edit unpushed
    ana.run("edit", steps, "--text", "Lint.\nTest.\nBuild.\nShip.")
    ben.add("From an upgraded member")
    merged = "Lint.\nTest.\nBuild.\nShip.\nWatch."
    assert {merged, "From an upgraded member"} < set(level(ana, ben, cy))
    assert ben.texts("private") == ["Ben's own"]

    ana.upgrade()
    ana.run("erase", secret, "--yes")
    dee = Laptop(host.clone("dee"), first_release)
    dee.run("join", ana.json("invite")["invite"], "--name", "dee")
    dee.add("From an old newcomer", "--sync")
    ana.run("members", "remove", "dee")
    ana.add("After the removal")
    cy.add("From the last old laptop")
    expected = [merged, "From an upgraded member", "From an old newcomer", "After the removal"]
    assert level(ana, cy, ben) == sorted([*expected, "From the last old laptop"])
    dee.run("sync", status=1)
    assert "After the removal" not in dee.texts()

    cy.upgrade()
    assert len(level(cy, ana, ben)) == 5
    for person in (ana, ben, cy):
        person.run("doctor")
