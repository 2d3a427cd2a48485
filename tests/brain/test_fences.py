"""Every reader of Markdown agrees on where code starts and ends."""

import random

import pytest
from markdown_it import MarkdownIt

from memsync.brain import fences, links
from memsync.instructions import markdown
from memsync.search.claims import read
from memsync.standing.claims import find_claims

CODE, PROSE = "Keep [[inner]] in src/inner.py", "Keep [[outer]] in src/outer.py"


@pytest.mark.parametrize(
    "block",
    [
        "```text\n{}\n```",
        "````text\n```\n{}\n```\n````",
        "```text\n~~~\n{}\n```",
        "~~~text\n```sh\n{}\n~~~~",
        "```text\n``` (sic)\n{}\n```",
        "- ```text\n  {}\n  ```",
        "1. ```text\n   {}\n   ```",
        "> ```text\n> {}\n> ```",
        "```x```",
    ],
)
def test_each_reader_takes_the_same_lines_for_code(block):
    text = f"{block.format(CODE)}\n\n{PROSE}"
    assert links.targets(text) == ["outer"]
    assert [claim.text for claim in find_claims(text)] == ["src/outer.py"]
    assert [claim.text for claim in read(text).claims if "Keep" in claim.text] == [PROSE]
    lines = [text[line.start : line.end] for line in markdown.scan(text) if not line.role]
    assert [line for line in lines if "Keep" in line] == [PROSE]


def test_fences_at_the_margin_are_those_of_commonmark():
    chance, parser = random.Random(1), MarkdownIt()
    pieces = ["```", "````", "~~~", "~~~~ ", "```sh", "~~~ `a`", "```a```", "``", "text", " ```"]
    for _ in range(500):
        text = "\n".join(chance.choices(pieces, k=8))
        blocks = [token.map for token in parser.parse(text) if token.type == "fence"]
        ours = [n for n, (_, before, after) in enumerate(fences.marked(text)) if before or after]
        assert ours == [n for start, end in blocks for n in range(start, end)]
