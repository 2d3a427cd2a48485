import os
import pty
import re
import shutil
import signal
import subprocess
import sys

import pytest

import memsync
from memsync.errors import MemsyncError
from memsync.handoffs import draft, listing
from memsync.handoffs.draft import notes_with_turn
from memsync.handoffs.listing import first_open_handoff, list_open_handoffs
from memsync.handoffs.notes import Notes
from memsync.handoffs.transcripts import Turn
from tests.handoffs.sessions import KEY, append, said, used
from tests.hooks.calls import told
from tests.kit import BIN, Person, git, project_behind, write


@pytest.fixture(autouse=True)
def no_transcripts(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "MEMSYNC_HANDOFF_ID"):
        monkeypatch.delenv(name, raising=False)


def commit(who):
    git(who.repo, "commit", "-q", "--allow-empty", "-m", "Start")


def active(who):
    return [entry.id for entry in who.brain.list(kind="handoff")]


def test_a_handoff_is_private_replaces_the_last_and_is_accepted_once(ana):
    write(ana.repo, {"a b.py": ""})
    ana.brain.write_handoff("Old news")
    entry = ana.brain.write_handoff("Half done", goal="Refunds", next_steps=["Test"], tasks="Docs")
    assert entry.scope == "private" and active(ana) == [entry.id]
    assert entry.text == (
        "Handoff on branch main.\n\nGoal: Refunds\n\nState: Half done\n\nNext steps:\n- Test\n\n"
        "Open tasks:\n- Docs\n\nFiles touched:\n- a b.py"
    )
    assert ana.brain.accept_handoff().id == entry.id
    assert ana.brain.accept_handoff() is None
    ana.brain.restore(entry.id)
    assert first_open_handoff(ana.project).id == entry.id


@pytest.mark.parametrize("leave", [("-b", "feature/" + "x" * 150), ("--detach",)])
def test_each_branch_has_its_own_and_context_offers_only_that(ana, leave):
    commit(ana)
    first = ana.brain.write_handoff("Parsing invoices")
    git(ana.repo, "checkout", "-q", *leave)
    assert first_open_handoff(ana.project) is None
    ana.brain.write_handoff("Drawing charts")
    for task in ("", "parsing invoices, drawing charts"):
        text = ana.brain.context(task).text
        assert "Drawing charts" in text and "Parsing invoices" not in text
    git(ana.repo, "checkout", "-q", "main")
    assert ana.brain.accept_handoff().id == first.id


def test_detached_worktrees_and_folders_outside_git_have_their_own(ana, tmp_path):
    commit(ana)
    git(ana.repo, "checkout", "-q", "--detach")
    git(ana.repo, "worktree", "add", "-q", "--detach", tmp_path / "side")
    ana.brain.write_handoff("Here")
    assert ana.open(tmp_path / "side").accept_handoff() is None
    (tmp_path / "plain").mkdir()
    plain = memsync.init(tmp_path / "plain", name="cy")
    assert plain.finalize_handoff() is None
    assert plain.write_handoff("There").id == plain.accept_handoff().id


def test_an_addressed_handoff_is_open_only_to_that_teammate_on_any_branch(ana, ben):
    ana.brain.sync()
    git(ana.repo, "checkout", "-q", "-b", "refunds")
    entry = ana.brain.write_handoff("Yours now", to="BEN")
    assert first_open_handoff(ana.project) is None and "Yours now" not in ana.brain.context().text
    ana.brain.sync(), ben.brain.sync()
    assert "Yours now" in ben.brain.context().text
    taken = ben.brain.accept_handoff()
    assert taken.id == entry.id and "from ana to ben on branch refunds" in taken.text
    ben.brain.sync(), ana.brain.sync()
    assert active(ana) == []


def test_every_addressed_handoff_stays_open_until_it_is_accepted(ana, ben, person):
    cy = person("cy").join(ana.brain.invite().invite)
    ana.brain.sync()
    write(ben.repo, {"own.py": ""})
    ben.brain.finalize_handoff()
    cy.brain.write_handoff("From cy", to="ben")
    for text in ("Rotate keys", "Fix refunds"):
        ana.brain.write_handoff(text, to="ben")
    for number in range(201):
        ana.brain.write_handoff(f"Job {number}", to="cy")
    for who in (ana, cy, ben):
        who.brain.sync()
    texts = ("Fix refunds", "Rotate keys", "From cy", "own.py")
    for shown in (told(ben, "session-start"), ben.run("handoff").stdout, ben.brain.context().text):
        assert all(text in shown for text in texts[:3]) and "Job" not in shown
    assert "own.py" in told(ben, "session-start", "another")
    assert re.search(
        r"Up to 1\d\d more entries did not fit: see `memsync handoff`", told(cy, "session-start")
    )
    assert len(ben.json("handoff")["others"]) == 3
    failed = ben.run("run", "--", "sh", "-c", 'cat "$MEMSYNC_HANDOFF"; exit 3', status=3)
    assert texts[0] in failed.stdout and "3 more handoffs are open" in failed.stdout
    assert "3 more handoffs are open" in ben.run("handoff", "accept").stderr
    assert all(text in ben.brain.accept_handoff().text for text in texts[1:])
    assert ben.brain.accept_handoff() is None


@pytest.mark.parametrize("leave", [("-b", "work"), ("--detach",)])
def test_two_clones_that_share_a_private_log_keep_their_own_handoffs(ana, ben, tmp_path, leave):
    commit(ana)
    git(tmp_path, "clone", "-q", ana.repo, "second")
    git(ana.repo, "checkout", "-q", "-b", "only-here")
    draft = ana.brain.finalize_handoff()
    clone = tmp_path / "second"
    other = Person("ana", ana.home, clone).join(ana.brain.invite().invite).brain
    for repo in (ana.repo, clone):
        git(repo, "checkout", "-q", *leave)
    ours, theirs = (brain.finalize_handoff() for brain in (ana.brain, other))
    assert ours.text == theirs.text and set(active(ana)) == {draft.id, ours.id, theirs.id}
    ours = ana.brain.write_handoff("First clone")
    assert first_open_handoff(project_behind(other)).id == theirs.id
    theirs = other.write_handoff("Second clone")
    assert [each.id for each in list_open_handoffs(ana.project)] == [ours.id]
    shutil.rmtree(clone)
    assert [each.id for each in list_open_handoffs(ana.project)] == [theirs.id, ours.id]


@pytest.mark.parametrize(
    ("text", "to", "code"),
    [(" ", None, "invalid"), (KEY, None, "secret"), ("x", "cy", "not_found")],
)
def test_a_refused_handoff_leaves_the_last_one_open(ana, text, to, code):
    kept = ana.brain.write_handoff("Kept")
    with pytest.raises(MemsyncError) as refusal:
        ana.brain.write_handoff(text, to=to)
    assert refusal.value.code == code and active(ana) == [kept.id]


def test_a_draft_never_overwrites_what_was_written_or_edited(ana):
    write(ana.repo, {"a.py": ""})
    draft = ana.brain.finalize_handoff()
    ana.brain.edit(draft.id, text="My own words")
    write(ana.repo, {"b.py": ""})
    assert ana.brain.finalize_handoff().text == "My own words"
    written = ana.brain.write_handoff("Written")
    assert ana.brain.finalize_handoff() == written and active(ana) == [written.id]


def test_git_alone_updates_a_drafts_files_and_keeps_the_rest(ana, tmp_path):
    write(tmp_path, {"chat.md": "User: Retry failed refunds\nAssistant: Retries work."})
    before = ana.brain.finalize_handoff(tmp_path / "chat.md")
    write(ana.repo, {"pay.py": ""})
    assert ana.brain.finalize_handoff().text == before.text + "\n\nFiles touched:\n- pay.py"


def test_a_transcript_with_nothing_readable_is_refused_by_name(ana, tmp_path):
    with pytest.raises(MemsyncError, match=r"odd\.jsonl has no message"):
        ana.brain.finalize_handoff(append(tmp_path / "odd.jsonl", {"who": "me"}))


def test_drafts_clear_when_their_branch_is_gone_or_they_expire(ana, monkeypatch):
    commit(ana)
    git(ana.repo, "checkout", "-q", "-b", "gone")
    assert "Latest commits: Start" in ana.brain.finalize_handoff().text
    git(ana.repo, "checkout", "-q", "main")
    git(ana.repo, "branch", "-D", "gone")
    kept = ana.brain.finalize_handoff()
    ana.brain.finalize_handoff()
    assert active(ana) == [kept.id] and len(ana.brain.history(kept.id)) == 1
    later = listing.now() + 15 * 86_400_000
    monkeypatch.setattr(listing, "now", lambda: later)
    monkeypatch.setattr(draft, "now", lambda: later)
    assert first_open_handoff(ana.project) is None
    assert ana.brain.finalize_handoff() is None and active(ana) == []


def test_finalize_finds_this_folders_transcript_and_no_other(ana, tmp_path):
    codex = tmp_path / ".codex/sessions/2026/01/31"
    claude = tmp_path / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(ana.repo))
    codex.mkdir(parents=True), claude.mkdir(parents=True)
    append(
        claude / "s.jsonl",
        said("user", "hi"),
        said("user", f"Retry failed refunds with {KEY}"),
        used("Edit", file_path=str(ana.repo / "pay.py")),
        used("Write", file_path=str(tmp_path / "outside.py")),
        used("TodoWrite", todos=[{"content": "Add jitter", "status": "pending"}]),
        said("assistant", "Retries work.\n\n**Next steps:**\n1. Run the suite"),
    )
    meta = {"type": "session_meta", "payload": {"cwd": "/elsewhere"}}
    append(codex / "rollout-1.jsonl", meta, said("user", "Another project's work"))
    text = ana.brain.finalize_handoff().text
    assert "Goal: Retry failed refunds with [" in text and KEY not in text
    assert text.endswith(
        "State: Retries work.\n\nNext steps:\n- Run the suite\n\n"
        "Open tasks:\n- Add jitter\n\nFiles touched:\n- pay.py"
    )
    assert ana.error("handoff", "finalize", "--transcript", "no.md")["code"] == "unreadable_file"


def test_finalize_finds_copilots_session_of_this_folder(ana, tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path))
    for name, folder in (("Ours", ana.repo), ("Theirs", tmp_path)):
        (session := tmp_path / "session-state" / name).mkdir(parents=True)
        append(
            session / "events.jsonl",
            {"type": "session.start", "data": {"context": {"cwd": str(folder)}}},
            {"type": "user.message", "data": {"content": name}},
        )
    assert "Goal: Ours" in ana.brain.finalize_handoff().text


def test_run_passes_the_handoff_arguments_input_and_status_and_drafts_the_next(ana):
    ana.run("handoff", "write", "Half done", "--next", "Test it")
    script = 'cat "$MEMSYNC_HANDOFF" -; echo "$1"; "$0" handoff; touch new.py; exit 7'
    words = ("sh", "-c", script, BIN / "memsync", "$HOME; --json")
    done = ana.run("run", "--", *words, status=7, stdin="typed\n")
    assert "typed\n$HOME; --json\n" in done.stdout and done.stdout.count("Half done") == 2
    assert "Half done" in done.stderr
    draft = first_open_handoff(ana.project)
    assert draft.via == "agent:handoff"
    assert all(part in draft.text for part in ("Goal: Half done", "- Test it", "- new.py"))


def test_a_command_that_fails_to_start_does_not_use_up_the_handoff(ana):
    entry = ana.brain.write_handoff("Half done")
    assert ana.error("run", "--json", "no-such-assistant")["code"] == "not_found"
    result = ana.run("run", "--json", "--", "sh", "-c", "echo noise; exit 3", status=3)
    assert result.stdout.startswith('{"exit_code": 3') and "noise" in result.stderr
    assert first_open_handoff(ana.project).id == entry.id


def test_run_forwards_a_signal_and_reports_it_as_a_shell_would(ana):
    command = [BIN / "memsync", "run", "--", "sh", "-c", "echo up; exec sleep 60"]
    with subprocess.Popen(command, cwd=ana.repo, env=ana.env, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM


def test_the_assistant_gets_the_terminal_and_each_ctrl_c_once(ana):
    script = (
        "import signal as s, sys; s.pthread_sigmask(s.SIG_BLOCK, [2]); print('up', flush=True); "
        "s.sigwait([2]); import time; time.sleep(0.3); "
        "sys.exit(40 + sys.stdin.isatty() + 10 * len(s.sigpending()))"
    )
    keys, line = pty.openpty()
    login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [
        sys.executable,
        "-c",
        login,
        BIN / "memsync",
        "run",
        "--",
        sys.executable,
        "-c",
        script,
    ]
    with subprocess.Popen(command, cwd=ana.repo, env=ana.env, stdin=line) as process:
        os.close(line)
        assert b"u" in os.read(keys, 100)
        os.write(keys, b"\x03")
        assert process.wait(30) == 41
    os.close(keys)


def test_a_text_that_labels_its_own_parts_is_not_labelled_twice(ana):
    parts = "Goal: Ship refunds\n\nState: Half done\n\nNext steps:\n- Test it"
    assert ana.brain.write_handoff(parts).text.partition("\n\n")[2] == parts


@pytest.mark.parametrize("code", ["~~~\nNext: no\n~~~", "````\n```\nNext: no\n```\n````"])
def test_a_draft_leaves_out_fenced_code_and_nothing_else(ana, code):
    turn = Turn("assistant", f"Split on ``` now.\n{code}\nNext: test it")
    notes = notes_with_turn(Notes(), turn, ana.project.checkout)
    assert (notes.state, notes.next_steps) == ("Split on ``` now.", ("test it",))
