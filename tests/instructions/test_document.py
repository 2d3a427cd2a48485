import random

import pytest
from markdown_it import MarkdownIt

from memsync.errors import MemsyncError
from memsync.instructions import document, markdown

OURS = "<!-- memsync:begin v1 -->\n# Ours\n```\n<!-- memsync:end -->\n```\n<!-- memsync:end -->"


def parts(text):
    return [(part.headings, part.text) for part in document.parse(text, "x.md").parts]


def test_sections_are_named_by_their_headings_and_numbered(checkout):
    text = "Intro\n\nTop\n===\n## A ##\n\none\n\n#### C#\ntwo\n## A\nthree\n"
    sections = checkout.write({"AGENTS.md": text}).read().sections
    assert [(s.title, s.ordinal, s.text, s.line) for s in sections] == [
        (None, 0, "Intro", 1),
        ("Top > A", 0, "one", 7),
        ("Top > A > C#", 0, "two", 10),
        ("Top > A", 1, "three", 12),
    ]


@pytest.mark.parametrize(
    "body",
    [
        "````md\n```\n# no\n```\n````",
        "- run\n  ```sh\n# no\n  ```",
        "- run\n  ```sh\n  ls\n```",
        "1. ```sh\n   # no\n   ```",
        "text\n<!--\n# no\n-->",
        "    # no",
        "> # no",
        "#no",
        "- item\n---",
        "# " + "long " * 100 + "rule",
    ],
)
def test_what_only_looks_like_a_heading_stays_in_the_text(body):
    assert parts(f"# A\n{body}\n# B\nb") == [(("A",), body), (("B",), "b")]


def test_headings_count_inside_xml_like_tags():
    assert parts("<rules>\n# A\na\n</rules>") == [((), "<rules>"), (("A",), "a\n</rules>")]


def test_a_heading_with_nothing_under_it_is_its_own_text():
    found = parts("# Always use pnpm\n# Never push\n## Notes\n# A\na\n## Scratchpad\n")
    assert [text for _, text in found] == ["Always use pnpm", "Never push", "a"]


def test_an_opening_comment_joins_the_first_section():
    assert parts("<!-- owner: ana -->\n# A\na") == [(("A",), "<!-- owner: ana -->\n\na")]


def test_a_long_section_splits_between_top_level_items_with_their_comments():
    items = [f"<!-- {n} -->\n- rule {n} {'x' * 200}\n  - detail\n\n  more" for n in range(40)]
    texts = [text for _, text in parts("# A\n" + "\n".join(items))]
    assert len(texts) > 3
    assert all(len(text) <= document.PART_SIZE for text in texts)
    assert all(any(item in text for text in texts) for item in items)


@pytest.mark.parametrize(
    "block",
    [
        "Run:\n\n```\n" + "- line\n\n" * 600 + "```",
        "| a |\n|---|" + "\n| row |" * 600,
        "<table>\n" + "<tr></tr>\n\n" * 600 + "</table>",
    ],
    ids=["fence", "table", "html"],
)
def test_a_fence_or_table_is_never_cut(block):
    assert [text for _, text in parts(f"before\n\n{block}\n\nafter")] == ["before", block, "after"]


def test_our_exported_blocks_change_nothing():
    assert parts(f"# A\na\n\n{OURS}\n\nb\n# Be kind\n{OURS}") == parts("# A\na\n\nb\n# Be kind")
    assert parts("---\nglobs: *\n---\n\n<!-- memsync:generated -->\n# A\na") == []


@pytest.mark.parametrize("text", ["<!-- memsync:begin -->\nmine", f"````\n{OURS}\n````"])
def test_a_marker_that_never_ends_or_is_quoted_hides_nothing(text):
    assert parts(text) == [((), text)]


def test_mentions_in_code_comments_and_addresses_are_not_includes():
    text = (
        "See @a.md, (@b.md#top) and **@my\\ c.md**. Not ana@x.md, ``x ` @d.md`` or `y\n@e.md`.\n\n"
        "    @f.md\n\n> ~~~\n> @g.md\n> ~~~\n\n<!-- @h.md -->\nx <!-- @i.md -->\n- a\n    - @j.md"
    )
    assert document.parse(text, "x.md").mentions == ["a.md", "b.md", "my c.md", "j.md"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_line_ends_encodings_and_accents_do_not_matter(checkout, encoding, newline):
    name, text = ".cursor/rules/x.mdc", "---\nglobs: *.py\n---\n# Café\n\n- a\n- thé\n"
    clean = checkout.write({name: text}).read()
    saved = text.replace("\n", newline).replace("é", "e\u0301").encode(encoding)
    assert checkout.write({name: saved}).read() == clean


def test_input_that_would_exhaust_time_or_memory_is_refused(monkeypatch):
    with pytest.raises(MemsyncError, match="accents"):
        parts("a" + "\u0301\u0316" * 1000)
    monkeypatch.setattr(document, "MAX_PARTS", 10)
    with pytest.raises(MemsyncError, match="10 sections"):
        parts("# A\na\n" * 11)


BLOCKS = [
    *("# H", "## H", "H\n---", "text", "text\nmore", "- a", "- a\n  - b\n\n    # c", "1. a", "***"),
    *("```\n# c\n\n- d\n```", "~~~~\n```\n~~~~", "- a\n  ```\n  # c\n  ```", "> q\n> # c"),
    *("    # c", "\t# c", "<!--\n\n# c\n-->", "| a |\n|---|\n| b |", "  ## H", "10. ```\n    ```"),
]


def test_headings_and_fences_agree_with_a_commonmark_parser():
    reference, chance = MarkdownIt("commonmark").enable("table"), random.Random(2)
    for _ in range(400):
        text = "\n\n".join(chance.choices(BLOCKS, k=8))
        tokens = reference.parse(text)
        lines = {text.count("\n", 0, line.start): line for line in markdown.scan(text)}
        headings = [t.map[0] for t in tokens if t.type == "heading_open" and t.level == 0]
        fenced = {n for t in tokens if t.type == "fence" for n in range(*t.map)} & lines.keys()
        assert [n for n, line in lines.items() if line.role == markdown.HEADING] == headings, text
        assert all(lines[n].role == markdown.CODE for n in fenced), text


def test_every_line_that_is_not_a_heading_is_kept_once_and_in_order(monkeypatch):
    monkeypatch.setattr(document, "PART_SIZE", 30)
    bits = ["\n"] * 12 + ["# ", "## ", "- ", "1. ", "```", "~~~", "> ", "  ", "\t", "===", "---"]
    bits += ["<!--", "-->", "<pre>", "</pre>", "|", "`", "@a", "word", "é:", "\xa0", "\x0c", "#"]
    bits += ["<!-- memsync:begin", "notes"]
    chance = random.Random(3)
    for _ in range(3000):
        text = "\n" + chance.choice(["a", "# a", "<!--"]) + "".join(chance.choices(bits, k=40))
        lines = list(markdown.scan(text))
        wanted = [text[x.start : x.end] for x in lines if x.role != markdown.HEADING]
        scanned = "\n".join(text[x.start : x.end] for x in lines)
        found = document.parse(text, "x.md").parts
        kept = [line for part in found for line in part.text.split("\n") if line.strip()]
        names = {x.heading for x in lines}
        assert scanned.split() == text.split()
        assert [x for x in kept if x not in names] == [x for x in wanted if x not in names], text
        assert all(p.text.split("\n")[0].strip() and p.text.split("\n")[-1].strip() for p in found)
        assert len(document.parse(text, "x.md", decision=True).parts) <= 1
