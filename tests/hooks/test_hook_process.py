"""Whatever happens, a hook's process exits 0, soon, with one object or nothing."""

import itertools
import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsync.hooks import background
from memsync.log import wakeup
from memsync.log.store import Store
from memsync.project import hook_log
from memsync.system.files import locked
from tests.hooks.calls import called, context_of, told
from tests.kit import BIN, until, write


@pytest.fixture
def ana(ana):
    ana.brain.add("Use pnpm", kind="rule")
    ana.brain.add("Webhooks arrive twice", kind="gotcha")
    return ana


def failures(person):
    return "\n".join(hook_log.recent(person.local))


def test_each_editor_is_answered_in_its_own_form(ana, tmp_path):
    reply = called(ana, "session-start", session_id="a")
    assert reply["hookSpecificOutput"]["hookEventName"] == "SessionStart"
    reply = called(ana, "prompt", hook_event_name="BeforeAgent", prompt="webhooks")
    assert reply["hookSpecificOutput"]["hookEventName"] == "BeforeAgent"
    roots = [str(tmp_path), ana.repo.as_uri(), "/gone"]
    cursor = {"cursor_version": "2", "conversation_id": "c", "workspace_roots": roots, "cwd": None}
    assert list(called(ana, "session-start", "--editor=claude", **cursor)) == ["additional_context"]
    assert called(ana, "prompt", prompt="webhooks", **cursor) is None
    assert called(ana, "stop", session_id="a") is None
    assert not failures(ana)


@pytest.mark.parametrize("event", ["session-start", "prompt"])
def test_of_calls_at_once_one_injects(ana, event):
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(called, ana, event, session_id="s", prompt="webhooks") for _ in "abc"]
    assert sum(bool(call.result()) for call in calls) == 1


@pytest.mark.parametrize(
    ("words", "answers"),
    [
        ("hook", False),
        ("hook post-tool --editor", False),
        ("--new -C /gone hook --newer 5 session-start --editor emacs", True),
    ],
)
def test_a_bad_command_line_still_exits_0(ana, words, answers):
    done = ana.run(*words.split(), stdin=json.dumps({"cwd": str(ana.repo)}))
    assert (done.stderr, "pnpm" in done.stdout) == ("", answers)


def test_help_still_helps_and_the_word_hook_is_text_to_other_commands(ana):
    assert "session-start" in ana.run("hook", "--new", "--help").stdout
    assert ana.json("add", "hook")["action"] == "added"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_the_payload_is_read_in_any_unicode_encoding(ana, encoding):
    data = '{"prompt": "webhooks", "model": "é", "cwd": 5, "session_id": []}\r\n'.encode(encoding)
    assert "twice" in ana.run("hook", "prompt", stdin=data).stdout


@pytest.mark.parametrize(
    "make", [random.Random(1).randbytes, lambda n: b"[" * n, lambda n: b" " * 200 * n]
)
def test_input_that_is_no_payload_is_logged_and_the_session_still_briefed(ana, make):
    done = ana.run("hook", "session-start", stdin=make(100_000))
    assert "pnpm" in done.stdout and not done.stderr and "input" in failures(ana)


@pytest.mark.parametrize("data", [b"", b'{"session_id": "s"}'])
def test_input_that_never_ends_is_not_waited_for(ana, data):
    reader, writer = os.pipe()
    os.write(writer, data)
    command = [BIN / "memsync", "hook", "session-start"]
    how = {"stdin": reader, "cwd": ana.repo, "env": ana.env, "timeout": 60}
    assert b"pnpm" in subprocess.check_output(command, **how)
    os.close(reader), os.close(writer)


@pytest.mark.parametrize("redirect", ["<&- >&- 2>&-", ">/dev/full </dev/null", "</dev/null"])
def test_closed_handles_do_no_harm(ana, redirect):
    reader, writer = os.pipe()
    os.close(reader)
    command = ["sh", "-c", f'exec "$0" hook session-start {redirect}', BIN / "memsync"]
    done = subprocess.run(command, cwd=ana.repo, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_where_memsync_is_not_set_up_nothing_is_said_or_made(person):
    eve = person("eve")
    before = set(eve.repo.rglob("*"))
    assert called(eve, "session-start") is called(eve, "stop", last_assistant_message="x") is None
    assert called(eve, "prompt", cwd="/gone\0", prompt="x") is None
    assert set(eve.repo.rglob("*")) == before and not eve.home.exists()


def test_a_broken_store_is_logged_and_blocks_nothing(ana):
    (ana.store / "FORMAT").write_text("junk")
    assert called(ana, "prompt", prompt="webhooks") is None
    (ana.store / "FORMAT").write_text("memsync store 1\n")
    [check] = [check for check in ana.brain.doctor() if check.name == "hooks"]
    assert check.status == "warning" and "prompt: the store" in check.detail


def test_a_broken_record_of_usage_does_not_cost_the_briefing(ana):
    (ana.local / "usage").write_text("")
    assert "pnpm" in context_of(called(ana, "session-start", session_id="s"))


def test_a_locked_store_blocks_nothing_and_the_entry_comes_next_time(ana):
    with Store(ana.local / "usage", create=True).write():
        assert called(ana, "prompt", session_id="s", prompt="webhooks") is None
    assert "locked" in failures(ana)
    assert "twice" in context_of(called(ana, "prompt", session_id="s", prompt="webhooks"))


def test_a_crash_in_the_work_is_survived():
    program = (
        "import os; from memsync.hooks.guard import guarded; "
        "print(guarded(lambda deliver: (os.write(2, b'x'), os.kill(os.getpid(), 9)), 60))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert b"crashed" in done.stdout and not done.stderr


def test_the_log_is_bounded_and_holds_no_credential(ana):
    token = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL2m"
    for n in range(60):
        hook_log.note(ana.local, "prompt", f"{n} {token}\n" + "x" * 1000)
    text = (ana.local / hook_log.NAME).read_text()
    assert len(text.splitlines()) == 50 and len(text) < 25_000 and token not in text


def test_background_work_holds_none_of_the_editors_pipes(tmp_path):
    (tmp_path / "waiter.py").write_text("open('gate').read()")
    os.mkfifo(tmp_path / "gate")
    reader, writer = os.pipe()
    program = "from memsync.system.background import detach; detach(['waiter'], '.')"
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    how = {"cwd": tmp_path, "env": env, "pass_fds": [writer], "timeout": 60}
    subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, **how)
    os.close(writer)
    assert os.read(reader, 1) == b""
    (tmp_path / "gate").write_text("")  # returns only because the work is still running
    os.close(reader)


def test_what_one_teammate_learns_is_in_anothers_next_prompt(ana, ben):
    ana.brain.add("The sandbox resets coupons at midnight", kind="gotcha")
    called(ana, "stop", session_id="a")
    until(lambda: ana.brain.status().unpushed == 0)
    called(ben, "stop", session_id="b")
    until(lambda: any("coupons" in entry.text for entry in ben.brain.list()))
    with locked(ben.store / "hook-sync.lock"):  # so that no sync outlives the test
        reply = called(ben, "prompt", session_id="b", prompt="why is my sandbox coupon gone?")
    assert "] The sandbox resets coupons at midnight" in context_of(reply)


def test_a_live_daemon_spares_the_sync_and_a_dead_one_does_not(ana, relay, monkeypatch):
    monkeypatch.setattr(background, "start_sync", (started := []).append)
    ana.brain.add_remote("origin", relay.url)
    handle = wakeup.listen(ana.store)
    assert told(ana, "session-start") and not started
    os.close(handle)
    assert "twice" in told(ana, "prompt", "other", prompt="webhooks") and started


@pytest.mark.parametrize(("event", "told"), [("session-start", "pnpm"), ("prompt", "twice")])
def test_a_hook_imports_nothing_slow(ana, event, told):
    write(ana.repo, {"CLAUDE.md": "Use tabs — always.", "memsync.toml": "context.budget = 900"})
    program = (
        "import sys; from memsync.cli import process, run; process.begin(); "
        "from memsync.hooks import dispatch; dispatch.guarded = "
        "lambda work, _: work(lambda text: print(text, *sys.modules)) or ('', ''); "
        "run()"
    )
    command, sessions = [sys.executable, "-c", program, "hook", event], itertools.count()

    def settled():
        """git is asked for its ignore files until a new repository's times can be trusted."""
        payload = json.dumps({"session_id": str(next(sessions)), "prompt": "webhooks"})
        how = {"input": payload, "cwd": ana.repo, "env": ana.env, "text": True}
        words = subprocess.check_output(command, **how).split()
        return {"subprocess", "charset_normalizer"}.isdisjoint(words) and set(words)

    words = until(settled, 20)
    assert {told, "memsync.recall.briefing"} <= words
    assert not words & {"click", "rich", "pycrdt", "dataclasses", "numpy", "nacl", "tomlkit"}
    assert not words & {"fastembed", "tree_sitter", "memsync.code.index"}
    assert not words & {
        "memsync.brain.secret_values",
        "hashlib",
        "sqlite3",
    }
    assert not words & {"memsync.cli.spec", "memsync.cli.output", "memsync.project.results"}
    assert not words & {"threading", "atexit", "tomllib"}
    assert ("tantivy" in words) == (event == "prompt")


@pytest.mark.parametrize("event", ["stop", "session-end", "pre-compact"])
def test_a_hook_that_injects_nothing_loads_no_search(ana, event):
    program = (
        "import sys; from memsync.hooks.respond import Event, respond; "
        f"respond(Event({event!r}, None, '.', {{'session_id': 's'}}), print); print(*sys.modules)"
    )
    how = {"cwd": ana.repo, "env": ana.env, "text": True}
    loaded = set(subprocess.check_output([sys.executable, "-c", program], **how).split())
    assert "memsync.handoffs.capture_queue" in loaded
    assert not loaded & {"memsync.search", "memsync.recall", "memsync.entries"}
