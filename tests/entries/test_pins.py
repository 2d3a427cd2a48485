"""Pins and confidence."""


def test_a_pin_and_a_confidence_reach_a_teammate_and_survive_a_backup(ana, ben, person):
    entry = ana.json("add", "Deploys freeze on Fridays", "--pin", "--confidence", "0.85")["entry"]
    assert (entry["pinned"], entry["confidence"]) == (True, 0.85)
    ana.brain.sync(), ben.brain.sync()
    ben.brain.export_jsonl("all.jsonl")
    cy = person("cy").init()
    cy.brain.import_files(ben.repo / "all.jsonl")
    for brain in (ben.brain, cy.brain):
        shown = brain.show(entry["id"])
        assert (shown.pinned, shown.confidence, len(brain.history(shown.id))) == (True, 0.85, 1)
    edited = ana.json("edit", entry["id"], "--unpin", "--confidence", "0")["entry"]
    assert (edited["pinned"], edited["confidence"]) == (False, 0)


def test_a_pinned_entry_is_in_every_packet(ana):
    pinned = ana.brain.add("Deploys freeze on Fridays", pin=True).entry
    ana.brain.add("The logo is blue. " * 5)
    assert [item.id for item in ana.brain.context("parse a date", budget=70).items] == [pinned.id]


def test_a_confidence_out_of_range_is_refused(ana):
    for word in ("80", "nan", "high"):
        assert ana.error("add", "x", "--confidence", word, status=2)["code"] == "usage"
