"""Wherever room is short, locks and pins go first, and what does not fit is counted."""

import json
import re

from tests.hooks.calls import told
from tests.kit import write


def imported(person, rows):
    write(person.repo, {"rows.jsonl": "\n".join(map(json.dumps, rows))})
    assert not person.brain.import_files("rows.jsonl").skipped


def many(count, text, **fields):
    return [{"text": text.format(number), "kind": "rule", **fields} for number in range(count)]


def test_no_number_of_newer_rules_hides_a_lock_a_pin_or_the_identity(ana):
    write(ana.repo, {"a.py": "x = 1\n"})
    old = [
        {"text": "Never force-push. " + "Really not. " * 300, "kind": "rule", "locked": True},
        {"text": "Staging resets on Sundays", "pinned": True},
        {"text": "We build a shop", "kind": "identity"},
        {"text": "Refunds arrive twice", "kind": "gotcha", "locked": True},
    ]
    imported(ana, [row | {"created": "2020-01-01"} for row in old])
    imported(ana, many(600, "Ordinary rule {}") + many(30, "Gotcha {}", kind="gotcha"))
    said = told(ana, "session-start")
    assert all(row["text"].strip() in said for row in old[:3]) and len(said.encode()) < 10_000
    assert f"Up to {600 - said.count('Ordinary rule')} more entries did not fit" in said
    packet = ana.brain.context(path="a.py", budget=2000)
    assert all(row["text"].strip() in packet.text for row in (*old[:2], old[3]))
    left_out = 601 - packet.text.count("Ordinary rule") - packet.text.count("We build")
    assert f"{left_out} of the core entries did not fit" in packet.warnings[0]


def test_locks_take_room_from_a_handoff_and_those_that_still_do_not_fit_are_counted(ana):
    ana.brain.write_handoff("Half done. " * 250)
    imported(ana, many(1, "Short") + many(60, "Locked rule {}. " + "More. " * 15, locked=True))
    said = told(ana, "session-start")
    assert said.count("Locked rule") == 60 and "Handoff on branch main" in said
    imported(ana, many(400, "Pinned rule {}", pinned=True))
    said = told(ana, "session-start", "another")
    shown = len(re.findall("(Locked|Pinned) rule", said))
    assert f"Up to {461 - shown} more entries did not fit: see `memsync effective`" in said
    assert "Short" not in said and "1 more entry did not fit: see `memsync handoff`" in said


def test_a_lock_that_bears_on_a_prompt_is_sent_however_many_match_better(ana):
    lock = "Kafka offsets are committed by hand, as the auditors asked of the billing people"
    imported(ana, many(20, "Kafka offsets {}", kind="note") + many(200, "Filler {}", kind="note"))
    ana.brain.add(lock, kind="decision", lock=True)
    assert lock in told(ana, "prompt", prompt="kafka offsets")
    assert told(ana, "prompt", prompt="kafka offsets") == ""


def test_an_export_gives_a_packages_pins_their_room_before_the_roots_notes(ana):
    write(ana.repo, {"api/a.py": ""})
    imported(ana, many(40, "Note {} " + "word " * 180, kind="note"))
    imported(ana, many(22, "Pin {} " + "word " * 180, pinned=True, layer="api"))
    ana.run("export", "--agents-md")
    root, package = ((ana.repo / at / "AGENTS.md").read_text() for at in (".", "api"))
    assert package.count("Pin ") == 22 and "left out for size" in root
    assert len(root) + len(package) <= 32 << 10
