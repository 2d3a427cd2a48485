import json
import os
import random

import pytest

from memsync.assistant import pending, requests
from memsync.daemon import chores
from memsync.errors import MemsyncError
from memsync.project import settings
from tests.daemon.running import opened
from tests.kit import git, until, write

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def folder(person):
    return person.repo / ".memsync-mirror"


def read(person, name):
    path = folder(person) / name
    return json.loads(path.read_text()) if path.exists() else {}


def mirrored(person):
    return sorted(each["text"] for each in read(person, "entries.json").get("entries", ()))


def ask(person, *asked, **more):
    write(folder(person), {"pending.json": json.dumps({"requests": asked, **more})})


def add(text, **more):
    return {"op": "add", "text": text, **more}


def turn(person):
    with person.acting():
        while chores.mirror(str(person.repo), True, True):
            pass
    return read(person, "pending.ack.json")


def test_a_daemon_keeps_the_mirror_current_and_applies_requests(ana, daemon):
    first = ana.brain.add("First.").entry
    ana.brain.add("Mine alone.", private=True)
    write(ana.home, {"config.toml": "mirror.enabled = true"})
    daemon(ana)
    until(lambda: mirrored(ana) == ["First."])
    ana.brain.archive(first.id)
    ana.brain.add("Second.")
    until(lambda: mirrored(ana) == ["Second."])
    ask(ana, add("Third."), id="batch 1")
    ack = until(lambda: read(ana, "pending.ack.json"))
    assert (ack["id"], ack["ok"], mirrored(ana)) == ("batch 1", True, ["Second.", "Third."])
    assert ana.brain.show(ack["results"][0]["id"]).via == "agent:file"
    assert git(ana.repo, "status", "--porcelain") == ""
    write(ana.home, {"config.toml": ""})
    ana.brain.add("Wakes the daemon.")
    until(lambda: not folder(ana).exists())


def test_the_teams_file_cannot_switch_it_on(ana):
    write(ana.repo, {"memsync.toml": "mirror.enabled = true"})
    assert not settings.load(opened(ana).checkout)["mirror.enabled"]


def test_each_request_gets_its_own_answer_and_no_secret_is_echoed(ana):
    old = ana.assistant().remember("Old.").entry
    ask(
        ana,
        add("Good.", kind="gotcha", tags=["x"]),
        {"op": "update", "id": old.id[:8], "text": "New."},
        {"op": "archive", "id": old.id},
        add("Always.", kind="rule"),
        add("Kind.", kind=SECRET),
        add("Locked.", lock=True),
        {"op": "update", "id": "ffff"},
        "words",
        id=SECRET,
    )
    results = turn(ana)["results"]
    assert [each.get("action") or each["error"]["code"] for each in results] == [
        *("added", "updated", "proposed", "proposed"),
        *("secret", "invalid", "unknown_id", "invalid"),
    ]
    assert all(each["error"]["hint"] for each in results[4:])
    assert mirrored(ana) == ["Good.", "New."]
    kept = [*folder(ana).iterdir(), ana.checkout.notes.with_suffix(".mirror.json")]
    assert not any(SECRET[:20] in path.read_text() for path in kept)


def test_the_example_in_the_guide_is_accepted(ana):
    turn(ana)
    example = (folder(ana) / "README.md").read_text().split("```json")[1].split("```")[0]
    write(folder(ana), {"pending.json": example.replace("ENTRY_ID", ana.brain.add("A.").entry.id)})
    assert turn(ana)["ok"]


def test_odd_values_get_an_answer_and_never_block_the_queue(ana):
    chance, entry = random.Random(1), ana.brain.add("A.").entry.id
    values = ["", "\0", "\ud800", "../..", "/", "x" * 5000, 1, True, [], [[1]], ["\0"], {}, entry]
    names = ["text", "title", "kind", "tags", "files", "pin", "layer", "key", "supersedes"]
    asked = [add("T.") | {name: value} for name in names for value in values]
    asked += [{"op": op, "id": value} for op in ("update", "archive") for value in values]
    chance.shuffle(asked)
    for part in (asked[:100], asked[100:]):
        ask(ana, *part)
        assert len(turn(ana)["results"]) == len(part)


def test_a_half_written_file_is_waited_for_and_then_named(ana):
    write(folder(ana), {"pending.json": '{"requests": [{"op": "add", "text": "Sl'})
    with ana.acting():
        assert chores.mirror(str(ana.repo), True, True) and not read(ana, "pending.ack.json")
    os.utime(folder(ana) / "pending.json", (0, 0))
    assert turn(ana)["error"]["code"] == "not_json"
    with open(folder(ana) / "pending.json", "a") as stream:
        stream.write('ow."}]}')
    assert turn(ana)["ok"] and mirrored(ana) == ["Slow."]


@pytest.mark.parametrize("asked", [[add("x" * (1 << 20))], [add("x")] * 101])
def test_past_a_limit_nothing_is_applied(ana, asked):
    ask(ana, *asked)
    assert turn(ana)["error"]["code"] == "too_large" and not mirrored(ana)


@pytest.mark.parametrize("name", [pending.PENDING, pending.TAKEN])
def test_a_file_written_again_while_it_is_applied_loses_nothing(ana, monkeypatch, name):
    perform = requests.perform

    def meanwhile(*given):
        monkeypatch.setattr(requests, "perform", perform)
        write(folder(ana), {name: json.dumps({"id": "2", "requests": [add("Two.")]})})
        return perform(*given)

    monkeypatch.setattr(requests, "perform", meanwhile)
    ask(ana, add("One."), id="1")
    ack = turn(ana)
    assert (ack["id"], ack["earlier"][0]["id"], mirrored(ana)) == ("2", "1", ["One.", "Two."])


@pytest.mark.parametrize("was_applied", [False, True])
def test_a_crash_applies_nothing_twice(ana, monkeypatch, was_applied):
    entry, perform = ana.assistant().remember("Zero.").entry.id, requests.perform

    def crash(assistant, request):
        if was_applied or request["op"] == "add":
            result = perform(assistant, request)
        if request["op"] == "update":
            raise KeyboardInterrupt
        return result

    ask(ana, add("One."), {"op": "update", "id": entry, "text": "Agent's."}, add("Three."))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(requests, "perform", crash)
        turn(ana)
    if was_applied:
        ana.brain.edit(entry, text="Ana's.")
    outcomes = [each.get("action") or each["error"]["code"] for each in turn(ana)["results"]]
    assert outcomes == ["added", "interrupted" if was_applied else "updated", "added"]
    assert mirrored(ana) == ["Ana's." if was_applied else "Agent's.", "One.", "Three."]


@pytest.mark.parametrize("name", [pending.PENDING, pending.TAKEN])
def test_requests_that_git_tracks_are_never_applied(ana, name):
    write(folder(ana), {name: json.dumps([add("Planted.")])})
    git(ana.repo, "add", "-f", ".")
    with pytest.raises(MemsyncError, match="git tracks"):
        turn(ana)
    assert not ana.brain.list() and os.listdir(folder(ana)) == [name]


def test_links_are_neither_read_nor_written_through(ana, tmp_path):
    planted = json.dumps([add("Planted.")])
    write(tmp_path / "other", {"pending.json": planted})
    folder(ana).symlink_to(tmp_path / "other")
    with pytest.raises(MemsyncError, match="not a folder"):
        turn(ana)
    folder(ana).unlink()
    folder(ana).mkdir()
    for name in ("pending.json", "entries.json", "pending.ack.json", "README.md"):
        (folder(ana) / name).symlink_to(tmp_path / "other/pending.json")
    assert turn(ana)["error"]["code"] == "untrusted"
    assert not ana.brain.list() and (tmp_path / "other/pending.json").read_text() == planted
