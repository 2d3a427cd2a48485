import io
import zlib
from pathlib import Path

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from memsync import MemsyncError, init
from memsync.entries import resource_files
from memsync.entries.resources import file_or_text
from memsync.mcp.server import answer
from memsync.mcp.spec import TOOLS
from tests.hooks.calls import told
from tests.kit import git, write

OPENING = "Payments settle overnight in the café’s ledger."
FACT = "Chargebacks go to the zanzibar queue."
FILLER = "".join(f"Clause {n} restates an ordinary matter at some length.\n\n" for n in range(60))
SPEC = f"# Payments spec\n\n{OPENING}\n\n{FILLER}{FACT}\n\n{FILLER}The very end.\n"


def pdf(*pages, title=None, password=None):
    """A page is its words, or its packed drawing instructions."""

    def named(**fields):
        return DictionaryObject({NameObject(f"/{k}"): v for k, v in fields.items()})

    writer = PdfWriter()
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for content in pages:
        if isinstance(content, str):
            content = zlib.compress(f"BT /F1 12 Tf 72 720 Td ({content}) Tj ET".encode())
        stream = StreamObject.initialize_from_dictionary(
            {**named(Filter=NameObject("/FlateDecode")), "__streamdata__": content}
        )
        page = writer.add_blank_page(612, 792)
        page.update(named(Resources=named(Font=named(F1=font))))
        contents = writer._add_object(stream)  # noqa: SLF001 - pypdf has no public way
        page.update(named(Contents=contents))
    writer.add_metadata({"/Title": title} if title else {})
    if password is not None:
        writer.encrypt(password, "owner")
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def add(person, name, content, **fields):
    file = person.repo / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return person.brain.add(Path(name), kind="resource", **fields)


def call(person, name, **arguments):
    with person.acting():
        return answer(TOOLS[name], arguments, person.repo, "mcp:test")[0]


def test_the_command_takes_a_file_or_text_and_refuses_a_path_that_is_not_there(ana):
    write(ana.repo, {"docs/spec.md": SPEC})
    entry = ana.json("add", "spec.md", "--kind", "resource", cwd="docs")["entry"]
    assert (entry["title"], entry["source"]) == ("Payments spec", "docs/spec.md")
    assert entry["text"] == SPEC.strip()
    assert OPENING in ana.run("list").stdout
    assert "spec.md" in ana.error("add", "spec.md", "--kind", "resource")["message"]
    for text in ("https://example.com/a.pdf", "Read docs/spec.md", "TCP/IP", "x" * 5000):
        assert file_or_text(text) == text
    assert all(isinstance(file_or_text(t), Path) for t in ("a.PDF", "./a", "docs/my notes.txt"))


@pytest.mark.parametrize(
    ("name", "text", "title", "summary"),
    [
        ("a.md", "---\ntitle: 'A: b'\ndescription: Short.\n---\n# C\nLong.", "A: b", "Short."),
        ("a.md", "```\n# no\n```\nYes\n===\n![badge](x)\n\nOne\ntwo.", "Yes", "One two."),
        ("a.txt", "# a comment\nJust text.", "a.txt", "Just text."),
    ],
)
def test_a_title_and_a_summary_come_from_the_file(ana, name, text, title, summary):
    entry = add(ana, name, text).entry
    assert (entry.title, resource_files.summary(entry.text, title)) == (title, summary)


def test_the_same_file_is_unchanged_in_any_encoding_and_a_changed_one_updates(ana):
    first = add(ana, "a.md", SPEC, tags=["pay"], layer="api").entry
    for encoding in ("utf-8-sig", "utf-16", "utf-32"):
        assert add(ana, "a.md", SPEC.replace("\n", "\r\n").encode(encoding)).action == "unchanged"
    again = add(ana, "a.md", "# Refunds\nNew.")
    assert (again.action, again.entry.id, again.entry.title) == ("updated", first.id, "Refunds")
    assert (again.entry.tags, again.entry.layer) == (("pay",), "api")
    add(ana, "a.md", "# Refunds\nNew.", title="Mine")
    assert add(ana, "a.md", "# Refunds\nNewer.").entry.title == "Mine"


def test_outside_files_of_one_name_stay_apart_and_no_link_is_followed_out(ana):
    one, two = (add(ana, f"../{at}/notes.txt", at).entry for at in ("one", "two"))
    assert (one.source, two.source) == ("notes.txt", "notes.txt (2)")
    assert add(ana, "../two/notes.txt", "three").entry.id == two.id
    (ana.repo / "link.txt").symlink_to("../one/notes.txt")
    with pytest.raises(MemsyncError, match="leads out"):
        ana.brain.add(Path("link.txt"), kind="resource")


def test_answers_show_the_passage_or_the_summary_and_rule_files_nothing(ana):
    entry = add(ana, "a.md", SPEC, pin=True).entry
    asked = "where do chargebacks go, the zanzibar queue?"
    for shown in (
        ana.brain.search(asked).results[0].text,
        ana.brain.context(asked).text,
        told(ana, "prompt", prompt=asked),
        call(ana, "memory_search", query=asked),
    ):
        assert FACT in shown and shown.count("(more: ") == 1 and len(shown) < 1200
    started = told(ana, "session-start", "new")
    assert OPENING in started and FACT not in started
    assert SPEC.strip() in call(ana, "memory_get", id=entry.id)
    ana.brain.add("Use UTC.", kind="rule")
    ana.run("export", "--agents-md")
    assert "Payments" not in (ana.repo / "AGENTS.md").read_text()


def test_an_assistant_cannot_have_a_file_read(ana):
    write(ana.repo, {"a.md": SPEC})
    call(ana, "memory_add", text=str(ana.repo / "a.md"), kind="resource")
    assert [entry.text for entry in ana.brain.list()] == [str(ana.repo / "a.md")]


def test_a_long_text_is_wholly_searchable_as_linked_parts_that_follow_the_file(ana):
    text = f"# Long\n\n{FILLER * 180}{FACT}"
    first = add(ana, "a.md", text, key="long").entry
    parts = sorted(ana.brain.list(), key=lambda entry: entry.source)
    assert [p.title for p in parts] == ["Long", "Long (part 2)", "Long (part 3)"]
    assert "\n\n".join(resource_files.without_link(p.text) for p in parts) == text
    assert f"[[{parts[1].id}]]" in first.text and f"[[{parts[2].id}]]" in parts[1].text
    assert FACT in ana.brain.search("zanzibar").results[0].text
    assert add(ana, "a.md", text).action == "unchanged"
    assert add(ana, "a.md", "# Long\nNo more.").action == "updated"
    assert [entry.id for entry in ana.brain.list()] == [first.id]
    assert "".join(resource_files.parts("a" + "語" * 200_000)) == "a" + "語" * 200_000


def test_a_pdf_has_its_title_and_every_page(ana):
    entry = add(ana, "a.pdf", pdf("Page one.", "", FACT, title="Über fees", password="")).entry
    assert entry.title == "Über fees"
    assert entry.text == f"Über fees\n\nPage one.\n\n[Page 2 has no text.]\n\n{FACT}"


BAD = {
    "locked.pdf": (lambda: pdf(FACT, password="word"), "encrypted_pdf"),
    "scan.pdf": (lambda: pdf(zlib.compress(b"0 0 9 9 re f")), "no_text"),
    "cut.pdf": (lambda: pdf(FACT)[:-40], "damaged_pdf"),
    "rotten.pdf": (lambda: pdf(FACT, b"x\x9c" + b"\xff" * 40), "damaged_pdf"),
    "bomb.pdf": (lambda: pdf(zlib.compress(b"q Q " * (3 << 20))), "too_large"),
    "page.pdf": (lambda: "<html>Not found</html>", "damaged_pdf"),
    "big.txt": (lambda: b"a" * ((8 << 20) + 1), "too_large"),
    "empty.md": (lambda: " \n", "no_text"),
    "old.txt": (lambda: "Кофе с молоком".encode("cp1251"), "bad_encoding"),
    "secret.md": (lambda: "Use ghp_" + "k3Jd8sLq0ZxV7bNm2WcR5tYh9UeA1oPi4GfD", "secret"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_file_that_cannot_be_kept_whole_is_refused_by_its_cause(ana, name):
    make, code = BAD[name]
    with pytest.raises(MemsyncError) as caught:
        add(ana, name, make())
    assert caught.value.code == code and ana.brain.list(all=True) == []


def test_a_personal_resource_is_one_entry_from_whichever_repository_it_is_added(ana, tmp_path):
    write(ana.repo, {"docs/spec.md": SPEC})
    file = ana.repo / "docs/spec.md"
    first = ana.brain.add(file, kind="resource", personal=True).entry
    assert (first.scope, first.source, first.title) == ("personal", "spec.md", "Payments spec")
    file.write_text("# Payments spec\n\nAll new.\n")
    git(tmp_path, "init", "-q", "elsewhere")
    with ana.acting():
        again = init(tmp_path / "elsewhere", name="ana").add(file, kind="resource", personal=True)
    assert (again.action, again.entry.id) == ("updated", first.id)
    assert "All new." in ana.brain.show(first.id).text
