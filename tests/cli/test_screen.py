"""What reaches a pipe and a terminal."""

import io
import json
import re
import sys

import pytest
from rich.cells import cell_len

from memsync.cli import output

ESCAPES = "\x1b]0;owned\x07\x1b[2J\x9b1A\x08\u202e"
IN_A_PATH = "\x9b1A\u202e"  # a layer cannot hold the older control characters
UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def plain(shown):
    """Without colours, or the spinner's own moves, which a busy machine brings out."""
    return re.sub(r"\x1b\[(?:[0-9;]*m|\?25[lh]|2K|1A)|\r", "", shown)


@pytest.fixture
def tainted(me, person, relay):
    """Command lines that each show something a teammate wrote with control characters in it."""
    me.brain.add_remote("origin", relay.url)
    eve = person("eve")
    eve.name += ESCAPES
    eve.join(me.brain.invite().invite)
    layer = "api" + IN_A_PATH
    fields = {"title": "t" + ESCAPES, "tags": ["g" + ESCAPES], "files": ["f" + ESCAPES]}
    id_ = eve.brain.add("word " + ESCAPES, layer=layer, key="k" + ESCAPES, **fields).entry.id
    eve.brain.sync()
    me.brain.sync()
    for who in (eve, me):
        who.brain.edit(id_, text=f"word {who.name}\n{ESCAPES}", tags=[who.name])
        who.brain.sync()
    (me.repo / ESCAPES).mkdir()
    (me.repo / ESCAPES / "AGENTS.md").write_text(f"# h{ESCAPES}\n\nword{ESCAPES}")
    (me.repo / f"{ESCAPES}.jsonl").write_text('{"text": "fine"}\nbroken')
    return [
        ["list"],
        ["search", "word"],
        ["show", id_],
        ["history", id_],
        ["log"],
        ["conflicts"],
        ["effective", layer],
        ["effective", layer, "--explain"],
        ["layers"],
        ["members"],
        ["import", f"{ESCAPES}.jsonl"],
        ["add", "word", "--layer", layer, "--title", ESCAPES],
        ["disable", id_, "--layer", f"{layer}/db"],
        ["resolve", id_, "--text", ESCAPES],
        ["edit", id_, "--tag", "x"],
        ["archive", id_],
        ["restore", id_],
    ]


def test_control_characters_are_escaped_in_a_pipe(me, tainted):
    for words in tainted:
        done = me.run(*words)
        assert not UNSAFE.search(done.stdout + done.stderr), words
        assert "\\x9b" in done.stdout or words[0] == "disable", words
    for words in (["list"], ["list", "--scope", "repo"], ["log"], ["members"]):
        shown = me.run(*words, "--json").stdout
        assert not UNSAFE.search(shown) and json.dumps(ESCAPES)[1:-1] in shown
    for status, *words in ((1, "show", ESCAPES), (1, "import", "x" + ESCAPES), (2, ESCAPES)):
        assert not UNSAFE.search(me.run(*words, status=status).stderr)


def test_control_characters_are_escaped_on_a_terminal(me, tainted):
    for words in tainted:
        shown = plain(me.on_terminal(*words, columns=300))
        assert not UNSAFE.search(shown) and "error:" not in shown, words
        assert "\\x9b" in shown or words[0] == "disable", words


def test_a_table_in_a_pipe_has_a_line_for_each_entry_and_no_header(me):
    id_ = me.brain.add("one\ttab\nand a line", kind="rule").entry.id
    assert me.run("list").stdout == f"{id_[:8]}\trule\t.\tone tab and a line\n"


def test_a_terminal_gets_a_header_and_colour_unless_it_declines(me):
    me.brain.add("[bold]not markup[/bold] :smile:")
    shown = me.on_terminal("list")
    assert "\x1b[33m" in shown and plain(shown).split()[:4] == ["ID", "KIND", "LAYER", "ENTRY"]
    assert "[bold]not markup[/bold] :smile:" in shown
    assert "\x1b[33m" not in me.on_terminal("list", env={"NO_COLOR": "1"})


@pytest.mark.parametrize("columns", [30, 50, 80])
def test_a_table_fits_the_window_and_keeps_room_for_the_text(me, columns):
    me.brain.add("Retry with jitter, " + "日本語" * 40, kind="procedure", layer="packages/api/db")
    lines = plain(me.on_terminal("list", columns=columns)).splitlines()
    assert max(map(cell_len, lines)) <= columns
    assert "Retry with jitter" in lines[-1]


def test_progress_shows_only_on_a_terminal_and_is_never_markup(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for is_terminal in (True, False):
        screen = io.StringIO()
        screen.isatty = lambda answer=is_terminal: answer
        monkeypatch.setattr(sys, "stderr", screen)
        output.meter.update("calling [/x]\x07", 0)
        output.meter.stop()
        assert ("calling [/x]\\x07" in screen.getvalue()) == is_terminal
