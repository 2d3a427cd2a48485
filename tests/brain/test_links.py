"""Reading links out of text."""

import random

import pytest

from memsync.brain.links import find, retargeted, targets


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[a]] [[b|label]] [[c#Part|label]] ![[d]] [[ e f ]] [[a]]", "a,b,c,d,e f"),
        ("| [[a\\|label]] |", "a"),
        ("- caused_by [[3f2a9c1b]]\n    - [[nested]]\n\n    [[same item]]", None),
        ("[[]] [[#Part]] [[a\nb]] [[1, 2], [3]] \\[[escaped]]", ""),
        ("`[[a]]` ``x ` [[b]]`` [[c]] `x\n[[d]]`", "c"),
        ("a lone ` and [[a]]\n\n[[b]] `\n- ` [[c]]\n- `", "a,b,c"),
        ("```sh\n[[a]]\n\n~~~\n[[b]]\n```\n[[c]]\n~~~\n[[d]]", "c"),
        ("````\n```\n[[a]]\n````\n```x``` [[b]]", "b"),
        ("> ```\n> [[a]]\n> ```\n1. ```\n   [[b]]\n   ```\n[[c]]", "c"),
        ("text\n    [[a]]\n\n    [[code]]\n\t[[code]]\n[[b]]", "a,b"),
    ],
)
def test_links_are_found_outside_code(text, expected):
    assert ",".join(targets(text)) == (
        "3f2a9c1b,nested,same item" if expected is None else expected
    )


def test_changing_targets_in_random_text_changes_nothing_else():
    pieces = ["[[", "]]", "[[a]]", "[", "`", "```", "\n", "\n\n", " ", "    ", "|", "#", "\\"]
    pieces += ["b", "é", "- ", "> ", "~~~"]
    chance, seen = random.Random(1), 0
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randrange(25)))
        links = list(find(text))
        assert all(text[link.start : link.end] == link.target for link in links)
        assert retargeted(text, lambda link: link.target) == text
        if not any(set(link.target) & set("`\\") for link in links):
            originals = (link.target for link in links)
            swapped = retargeted(text, lambda _: "Page")
            assert retargeted(swapped, lambda _, rest=originals: next(rest)) == text
        seen += len(links)
    assert seen > 500


@pytest.mark.parametrize("piece", ["[[", "[[a", "`[[ ", "- ", "```[[", "> ", "[[ \n", "`` ` "])
def test_the_longest_text_of_half_links_is_read(piece):
    assert targets("[[a]]\n\n" + piece * ((256 << 10) // len(piece))) == ["a"]
