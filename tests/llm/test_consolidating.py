import pytest

from memsync.errors import MemsyncError

ONE = "Retry failed webhook deliveries 3 times with `backoff`."
TWO = "Retry failed webhook deliveries with jitter."
BOTH = "Retry failed webhook deliveries 3 times with `backoff` and jitter."
MERGE = [{"ids": [1, 2], "text": BOTH}]


def pair(ana, **second):
    return ana.brain.add(ONE, tags="a").entry.id, ana.brain.add(TWO, tags="b", **second).entry.id


def test_a_teammates_approval_supersedes_all_sources_at_once(ana, ben, llm):
    ids = pair(ana)
    ana.brain.add("The logo is teal.")
    llm.says(MERGE)
    assert len(ana.brain.consolidate(dry_run=True).proposals) == 1 and not ana.brain.proposals()
    [proposal] = ana.brain.consolidate().proposals
    assert b"teal" not in b"".join(llm.bodies) and len(ana.brain.list()) == 3
    assert ana.brain.consolidate().requests == 0
    ana.brain.sync(), ben.brain.sync()
    assert all(text in ben.run("review").stdout for text in (ONE, TWO, BOTH))
    merged = ben.brain.approve(proposal.id)
    assert (merged.text, merged.tags, set(merged.supersedes)) == (BOTH, ("a", "b"), set(ids))
    ana.brain.approve(proposal.id)
    ben.brain.sync(), ana.brain.sync()
    assert [ana.brain.show(id_).status for id_ in ids] == ["superseded"] * 2
    assert (ana.brain.status().entries, ana.brain.status().conflicts) == (2, 0)


@pytest.mark.parametrize("which", [0, 1])
def test_a_merge_is_refused_whole_if_a_source_has_changed(ana, llm, which):
    ids = pair(ana)
    llm.says(MERGE)
    [proposal] = ana.brain.consolidate().proposals
    ana.brain.edit(ids[which], tags="later")
    with pytest.raises(MemsyncError, match="not as it was"):
        ana.brain.approve(proposal.id)
    assert {entry.id for entry in ana.brain.list()} == set(ids)
    assert len(ana.brain.consolidate().proposals) == 1


def test_an_edit_while_the_model_thinks_is_not_merged_away(ana, llm):
    ids = pair(ana)
    llm.says(lambda _: ana.brain.edit(ids[0], text="Retry by hand.") and MERGE)
    assert "changed meanwhile" in ana.brain.consolidate().skipped[0].reason


def test_a_dismissed_merge_is_not_asked_for_again(ana, llm):
    pair(ana)
    llm.says(MERGE)
    ana.brain.dismiss(ana.brain.consolidate().proposals[0].id)
    assert ana.brain.consolidate().requests == 0


@pytest.mark.parametrize(
    "second",
    [
        {"private": True},
        {"layer": "api"},
        {"key": "retry"},
        {"lock": True},
        {"kind": "rule"},
        {"files": ["*.py"]},
    ],
    ids=str,
)
def test_entries_that_apply_differently_are_never_shown_together(ana, llm, second):
    (ana.repo / "api").mkdir()
    pair(ana, **second)
    assert ana.brain.consolidate().requests == 0


def test_what_is_disputed_overridden_contradictory_or_secret_is_left_alone(ana, ben, llm):
    ids = pair(ana)
    ana.brain.sync(), ben.brain.sync()
    ana.brain.edit(ids[1], text=TWO.replace("jitter", "delay"))
    ben.brain.edit(ids[1], text=TWO.replace("jitter", "care"))
    ben.brain.sync(), ana.brain.sync()
    assert ana.brain.show(ids[1]).disputed
    ana.brain.add("The session timeout is 30 s."), ana.brain.add("The session timeout is 60 s.")
    ana.brain.add("Format Python files with ruff.")
    ana.brain.disable(ana.brain.add("Format all Python files with ruff.").entry.id, private=True)
    ana.brain.add("Deploy the staging site with a token.")
    token = "ghp_" + "x7Kq2LmN9pRs4TuV8wYz1AbC5dEf3GhJ6kMn"
    ana.brain.add(f"Deploy the staging site with a token. {token}", allow_secret=True)
    assert ana.brain.consolidate().requests == 0


def test_private_entries_go_to_no_model_on_another_machine(ana, llm, monkeypatch):
    monkeypatch.setattr("memsync.llm.client.LanguageModel.is_local", False)
    ana.brain.add(ONE, private=True), ana.brain.add(TWO, private=True)
    assert [each.item for each in ana.brain.consolidate().skipped] == ["2 private entries"]
    assert llm.bodies == []


def test_a_merge_of_private_entries_stays_private(ana, llm):
    ana.brain.add(ONE, private=True), ana.brain.add(TWO, private=True)
    llm.says(MERGE)
    [proposal] = ana.brain.consolidate().proposals
    assert proposal.scope == ana.brain.approve(proposal.id).scope == "private"
    assert [entry.text for entry in ana.brain.list()] == [BOTH]


@pytest.mark.parametrize(
    ("item", "said"),
    [
        ({"text": TWO}, "drops the number 3"),
        ({"text": BOTH + " Wait 5 s."}, "invents the number 5"),
        ({"ids": [1, 9], "text": BOTH}, "does not name"),
        ({"ids": "12", "text": BOTH}, "does not name"),
        ({"ids": [1, 1], "text": BOTH}, "merges nothing"),
        ({"text": BOTH * 9}, "longer than"),
        (MERGE[0], "another merge"),
    ],
)
def test_a_bad_merge_is_skipped_with_its_reason(ana, llm, item, said):
    pair(ana)
    llm.says([item, *MERGE])
    done = ana.brain.consolidate()
    assert [each.text for each in done.proposals] == [BOTH] and said in done.skipped[0].reason


def test_a_merge_that_loses_code_or_turns_the_sense_is_flagged(ana, llm):
    pair(ana)
    llm.says([{"text": "Never retry failed webhook deliveries 3 times with jitter."}])
    doubts = " ".join(ana.brain.consolidate().proposals[0].evidence)
    assert "`backoff`" in doubts and "negation" in doubts


def test_only_an_overfull_core_is_rewritten_and_keeps_its_keys(ana, llm):
    ana.brain.add("Keep functions short.\n" * 100, kind="rule", key="style")
    assert ana.brain.consolidate().requests == 0
    ana.brain.add("My secret habit.\n" * 50, kind="rule", private=True)
    short = [{"ids": [1], "text": "Keep functions short."}]
    llm.says(lambda body: [] if "habit" in body else short)
    [proposal] = ana.brain.consolidate().proposals
    assert [(b"habit" in body) + (b"functions" in body) for body in llm.bodies] == [1, 1]
    merged = ana.brain.approve(proposal.id)
    assert (merged.key, merged.kind, merged.scope) == ("style", "rule", "team")
    assert ana.brain.consolidate().requests == 0
