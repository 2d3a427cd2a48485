"""The first session in a clone, and a workspace of several roots."""

import pytest

from memsync.editors.catalog import EDITORS
from memsync.hooks.first_session import HOOK_FILES
from memsync.hooks.payload import Event
from memsync.hooks.respond import respond
from tests.hooks.calls import called, context_of, told
from tests.kit import git, until, write

HOOKS = {".claude/settings.json": '{"command": "memsync hook session-start --editor claude"}'}


@pytest.fixture
def bot(ana, relay, person, monkeypatch):
    ana.brain.add("Use pnpm", kind="rule")
    ana.brain.add_remote("origin", relay.url)
    monkeypatch.setenv("MEMSYNC_TOKEN", ana.json("token", "ci")["token"])
    return person("bot")


def test_a_bots_first_briefing_has_the_brain(bot):
    assert "pnpm" in told(bot, "session-start")
    assert Event("session-start", None, ".", {}).extra_time > 0


def test_a_bot_that_reports_no_start_is_set_up_after_a_prompt(bot):
    assert told(bot, "prompt", prompt="hello") == ""
    until(lambda: bot.store.exists() and "pnpm" in told(bot, "session-start"))


def test_a_bad_token_is_reported_and_not_shown(person, monkeypatch):
    monkeypatch.setenv("MEMSYNC_TOKEN", "not-a-token")
    message = called(person("bot"), "session-start")["systemMessage"]
    assert "MEMSYNC_TOKEN" in message and "not-a-token" not in message


def test_a_clone_with_our_hooks_says_once_how_to_join(person):
    eve = person("eve")
    write(eve.repo, HOOKS)
    before = set(eve.repo.rglob("*"))
    assert called(eve, "prompt", prompt="hello") is None
    reply = called(eve, "session-start", session_id="a")
    assert list(reply) == ["systemMessage"] and "`memsync join`" in reply["systemMessage"]
    assert called(eve, "session-start", session_id="b") is None
    assert set(eve.repo.rglob("*")) == before
    eve.run("init")
    eve.run("add", "Use pnpm", "--kind", "rule")
    assert "pnpm" in context_of(called(eve, "session-start", session_id="c"))


def test_an_editor_that_shows_no_message_has_the_assistant_told(person):
    eve = person("eve")
    write(eve.repo, HOOKS)
    assert "memsync join" in called(eve, "session-start", cursor_version="3")["additional_context"]


def test_every_editors_hooks_count_as_ours():
    files = {editor.hooks.file.project for editor in EDITORS.values() if editor.hooks}
    assert files - {None} <= set(HOOK_FILES)


@pytest.fixture
def roots(ana, tmp_path):
    """Two repositories of one user, each with a rule, and a folder without memsync."""
    other, bare = tmp_path / "other", tmp_path / "bare"
    other.mkdir(), bare.mkdir(), git(other, "init")
    ana.brain.add("Use pnpm", kind="rule")
    ana.run("init", cwd=other), ana.run("add", "Use cargo", "--kind", "rule", cwd=other)
    return [str(bare), str(ana.repo), "/gone", str(other)]


def in_workspace(person, roots, event, **payload):
    payload = {"cursor_version": "3.20.17", "workspace_roots": roots, "cwd": None, **payload}
    return told(person, event, **payload)


def test_every_root_of_a_workspace_is_briefed_once(ana, roots):
    text = in_workspace(ana, roots, "session-start")
    order = [text.index(words) for words in (roots[1], "pnpm", roots[3], "cargo")]
    assert order == sorted(order) and roots[0] not in text
    assert in_workspace(ana, roots, "session-start") == ""


def test_every_root_is_briefed_again_after_a_compaction(ana, roots):
    in_workspace(ana, roots, "session-start"), in_workspace(ana, roots, "pre-compact")
    text = in_workspace(ana, roots, "prompt", prompt="go on")
    assert "pnpm" in text and "cargo" in text


def test_a_full_root_leaves_room_for_the_others(ana, roots):
    for n in range(60):
        ana.brain.add(f"Rule {n} about topic{n}: " + f"word{n} " * 30, kind="rule", key=str(n))
    text = in_workspace(ana, [roots[3], roots[1]], "session-start")
    assert 5000 < len(text.encode()) <= 9800 and "cargo" in text and "topic" in text
    text = in_workspace(ana, roots, "session-start", session="other order")
    assert len(text.encode()) <= 9800 and "cargo" in text and "topic" in text


def test_packages_of_one_repository_are_each_briefed(ana):
    write(ana.repo, {"api/a.py": "", "web/a.ts": "", "cli/a.go": ""})
    for layer in (".", "api", "web", "cli"):
        ana.brain.add(f"A rule of [{layer}]", kind="rule", layer=layer)
    text = in_workspace(ana, [str(ana.repo / "api"), str(ana.repo / "web")], "session-start")
    assert [text.count(f"[{layer}]") for layer in (".", "api", "web", "cli")] == [1, 1, 1, 0]


def test_an_entry_that_two_roots_share_is_sent_once(ana, roots):
    ana.brain.add("Answer in French", kind="preference", personal=True)
    assert in_workspace(ana, roots, "session-start").count("French") == 1


def test_a_read_brings_the_entries_of_the_root_that_holds_the_file(ana, roots):
    write(ana.repo, {"api/a.py": ""})
    ana.brain.add("Webhooks arrive twice", kind="gotcha", files=["api/a.py"])
    read = {"tool_name": "Read", "tool_input": {"file_path": str(ana.repo / "api/a.py")}}
    assert "twice" in in_workspace(ana, roots[::-1], "after-tool", **read)


def test_a_broken_root_does_not_cost_the_others_their_briefing(ana, roots):
    (ana.store / "FORMAT").write_text("junk")
    assert "cargo" in in_workspace(ana, roots[::-1], "session-start")


def test_a_briefing_that_came_too_late_comes_with_the_next_prompt(ana, roots):
    def too_late(text):
        raise BrokenPipeError

    event = Event("session-start", None, ".", {"session_id": "s", "workspace_roots": roots})
    with ana.acting(), pytest.raises(BrokenPipeError):
        respond(event, too_late)
    text = in_workspace(ana, roots, "prompt", prompt="go on")
    assert "pnpm" in text and "cargo" in text
