from random import Random

import pytest

from memsync.brain import revision
from memsync.brain.state import changed, checked
from memsync.log.codec import Malformed, pack, unpack
from tests.brain.sketch import Sketch, state

FULL = state(
    "café|語",
    kind="rule",
    layer="packages/api",
    title="T",
    key="k",
    mode="extend",
    status="archived",
    locked=True,
    source="AGENTS.md",
    tags=["b", "a"],
    files=["*.py"],
    moved=["old\tpackages"],
    supersedes=["other"],
    future={"z": 1, "a": [None, "x"]},
)
PARENTS = (b"\2" * 32, b"\1" * 32)
ODD = [None, True, False, 0, 1, -1, 2**64 - 1, 1.5, b"x", b"x" * 32, (), {}, {b"k": 1}, [[[]]]]
ODD += ["", "\0", "..", "a/", "a\tb", "active", ["a", "a"], ["b", "a"], [1], ["\0"], ["a\t.."]]


def test_the_bytes_and_ids_of_revisions_are_frozen():
    plain = revision.make("e", (), state())
    assert (
        plain.raw == b"\x82\xa5entry\xa1e\xa5state\x83\xa4kind\xa4note\xa5layer\xa1.\xa4text\xa1a"
    )
    assert plain.id.hex() == "a59a381f22574e8b253a2471f415e9e105cf1f9ec5e9120e81e3da873429c1bb"
    full = revision.make("e", PARENTS, FULL, resolves=True, imported=True, salt="s")
    assert full.id.hex() == "77efff541c703fb1d38d3a82007c45980daf649c3688eb5cb1a85930a2fef289"


def test_the_ids_of_entries_are_frozen():
    assert revision.added_id("team", state(), 0) == "b8473c3832fdaad71016"
    assert revision.added_id("private", FULL, 1) == "0ac4f7ca0248f1c16f99"
    assert revision.section_id("team", "AGENTS.md", ("A", "B"), 0) == "05bbf6e8ca708d107248"


def test_an_added_id_follows_scope_layer_kind_key_text_and_generation_only():
    plain = revision.added_id("team", state(), 0)
    assert revision.added_id("team", state(title="T", tags=["t"], files=["x"]), 0) == plain
    states = [state("b"), state(layer="x"), state(kind="rule"), state(key="k")]
    others = [revision.added_id("team", each, 0) for each in states]
    others += [revision.added_id("private", state(), 0), revision.added_id("team", state(), 1)]
    assert len({plain, *others}) == 7


def test_one_state_has_one_id_however_it_was_typed():
    typed = changed(dict(reversed(FULL.items())), **checked(text="\ufeff\r\ncafe\u0301\r\n語 \n"))
    typed = {**typed, "future": {"a": (None, "x"), "z": 1}}
    assert revision.make("e", PARENTS[::-1] * 2, typed) == revision.make("e", PARENTS, FULL)


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "a\0"},
        {"layer": "../up"},
        {"status": "active"},
        {"tags": ("b", "a")},
        {"locked": 1},
        {"moved": ("one",)},
        {"future": 1.5},
        {"future": b"bytes"},
        {"future": [[[[[[[[[[1]]]]]]]]]]},
    ],
)
def test_a_state_that_is_not_canonical_is_malformed(fields):
    with pytest.raises(Malformed):
        revision.parse(pack({"entry": "e", "state": {**state(), **fields}}))


def damaged(random):
    raw = revision.make("entry", PARENTS, FULL, resolves=True, salt="s").raw
    if random.random() < 0.5:
        data = bytearray(raw)
        for _ in range(random.randint(1, 3)):
            at = random.randrange(len(data))
            data[at : at + random.choice((0, 1, 1, 9))] = random.randbytes(random.choice((0, 1, 1)))
        return bytes(data)
    fields = unpack(raw)
    target = random.choice((fields, fields["state"], fields["state"]))
    name = random.choice([*target, "", "fields", "\0", b"bytes"])
    if random.random() < 0.2:
        target.pop(name, None)
    else:
        target[name] = random.choice(ODD)
    return pack(fields)


def test_damaged_bytes_are_malformed_or_else_safe_to_merge():
    random, accepted = Random(1), 0
    for _ in range(2500):
        try:
            parsed = revision.parse(damaged(random))
        except Malformed:
            continue
        accepted += 1
        sketch = Sketch()
        base = sketch.add(FULL)
        for side in (parsed.state, changed(FULL, text="other", tags=["c"])):
            sketch.add(side, base)
        for head in sketch.heads():
            taken = sketch.take(head)
            assert revision.make("entry", (), taken).state == taken
        merged = sketch.merge()
        assert merged.disputed or revision.make("entry", (), merged.state).state == merged.state
    assert 200 < accepted < 2000
