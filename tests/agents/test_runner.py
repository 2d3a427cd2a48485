"""The runner: what findings become, and when agents run by themselves."""

import json
import os
import pty
import select
import shutil
import subprocess
import time

import pytest

from memsync.agents import registry
from memsync.agents.triggers import MAX_PROPOSALS, run_due_agents
from memsync.agents.warnings import MAX_PER_AGENT
from memsync.code import changes
from memsync.daemon.folders import matters_in_worktree
from memsync.daemon.position import record_count
from memsync.errors import MemsyncError
from tests.daemon.running import foreground, is_warm, opened
from tests.entries.test_proposals import level
from tests.kit import BIN, Person, git, until, write

SAFE = "def load(text):\n    return text\n"
UNSAFE = "def load(text):\n    return eval(text)\n"
KNOWN = ("redis", "django", "celery", "pytest", "sqlalchemy", "psycopg2", "pymongo", "fastapi")


def commit(repo, files):
    write(repo, files)
    git(repo, "add", ".")
    git(repo, "commit", "-m", "work")


@pytest.fixture
def ana(ana):
    commit(ana.repo, {"a.py": SAFE, "requirements.txt": ""})
    return ana


@pytest.fixture
def react(ana, monkeypatch):
    """With no cooldown, unless a test undoes that."""
    monkeypatch.setitem(
        registry.AGENTS, "decisions", registry.AGENTS["decisions"]._replace(cooldown=0)
    )
    assert run_due_agents(ana.project, ["session"], slow=True) == (None, [])
    return lambda *triggers, slow=True: run_due_agents(ana.project, triggers, slow=slow)


def warnings(ana):
    return ana.brain.list(kind="warning")


def depend(ana, *names):
    write(ana.repo, {"requirements.txt": "".join(f"{name}\n" for name in names)})
    return ana.brain.run_agents(["decisions"])


def test_a_warning_is_written_once_wherever_its_line_moves_and_clears_itself(ana):
    caller = "from a import load\n\ndef main():\n    load('x')\n"
    commit(ana.repo, {"b.py": caller})
    broken = UNSAFE.replace("(text):", "(text, more):")
    write(ana.repo, {"a.py": broken})
    ana.brain.run_agents()
    found, records = warnings(ana), record_count(opened(ana))
    assert {(e.via, e.scope, e.files) for e in found} == {
        (f"agent:{name}", "private", ("/a.py",)) for name in ("security", "signatures")
    }
    assert all(e.text in ana.brain.context(path="a.py").text for e in found)
    write(ana.repo, {"a.py": "\n\n" + broken, "b.py": "\n" + caller})
    ana.brain.run_agents()
    assert record_count(opened(ana)) == records
    write(ana.repo, {"a.py": SAFE})
    assert not ana.brain.run_agents() and not warnings(ana)
    write(ana.repo, {"a.py": broken})
    ana.brain.run_agents()
    assert {e.id for e in warnings(ana)} == {e.id for e in found}
    ana.brain.archive(found[0].id)
    ana.brain.run_agents()
    assert len(warnings(ana)) == 1


def test_a_committed_cause_keeps_its_warning_until_it_is_mended(ana, react):
    caller = "from a import load\n\ndef main():\n    load('x')\n"
    commit(ana.repo, {"b.py": caller, "c.py": caller})
    write(ana.repo, {"a.py": UNSAFE.replace("(text):", "(text, more):")})
    assert ana.brain.run_agents() == ana.brain.run_agents()
    found = warnings(ana)
    for files in ({}, {"other.py": "x = 1\n"}):
        commit(ana.repo, files)
        assert not ana.brain.run_agents()
        react("save")
        react("interval")
        assert warnings(ana) == found and len(found) == 2
    mended = caller.replace("'x'", "'x', 1")
    commit(ana.repo, {"b.py": mended, "a.py": SAFE.replace("(text):", "(text, more):")})
    react("save")
    assert [e.text for e in warnings(ana)] == [
        "a.py: `load` now requires `more`, which breaks c.py"
    ]
    write(ana.repo, {"c.py": mended})
    react("save")
    assert not warnings(ana)


def test_a_committed_rename_that_broke_an_import_keeps_its_warning(ana):
    commit(ana.repo, {"b.py": "from a import load\n\nload('x')\n"})
    git(ana.repo, "mv", "a.py", "z.py")
    ana.brain.run_agents()
    found = warnings(ana)
    commit(ana.repo, {})
    ana.brain.run_agents()
    assert warnings(ana) == found != []


def test_what_is_committed_before_any_run_is_warned_of(ana, react):
    commit(ana.repo, {"[new] one.py": UNSAFE})
    react("save")
    react("save")
    assert [e.via for e in warnings(ana)] == ["agent:security"]
    git(ana.repo, "revert", "--no-edit", "HEAD")
    react("save")
    assert not warnings(ana)


def test_two_teammates_who_approve_what_an_agent_found_make_one_entry(ana, ben):
    for person, lines in ((ana, ["redis"]), (ben, ["# cache", "redis==5.0"])):
        person.brain.approve(depend(person, *lines)[0].proposal)
    level(ana, ben)
    assert [entry.disputed for entry in ben.brain.list(scope="team")] == [False]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_bad_rule_is_named_by_file_and_line_however_it_was_saved(ana, encoding):
    for rule in (
        '[[rules.security]]\nid = "x"\npattern = "("',
        '[[rules."security"]]\nid = "x"\npatern = "a"',
        '[[rules.securty]]\nid = "x"',
        '[[Rules.Security]]\nid = "x"',
        '[[rules]]\nid = "x"',
        "[[rules.security]",
        'pattern = """a\n\nid = "x"',
    ):
        text = f"# ours\n\n{rule}\n".replace("\n", "\r\n")
        (ana.repo / "memsync.toml").write_bytes(text.encode(encoding))
        with pytest.raises(MemsyncError, match=r"^memsync.toml(:3:|.* line 3\b)"):
            ana.brain.run_agents(["security"])


def test_warnings_are_bounded_and_hold_no_secret(ana):
    token = "ghp_" + "k3Jd8sLq0PzX7vNc2RtY5wBm9HgF4aUe6iOx"
    write(ana.repo, {f"m{n}.py": UNSAFE for n in range(30)} | {"a.py": f'TOKEN = "{token}"\n'})
    found = ana.brain.run_agents(["security"])
    assert len(found) == 31 and len(warnings(ana)) == MAX_PER_AGENT
    assert any(e.files == ("/a.py",) for e in warnings(ana))
    assert token[4:] not in repr((found, warnings(ana)))


def test_a_warning_belongs_to_its_worktree_and_goes_with_it(ana, react):
    tree = ana.repo.parent / "tree"
    git(ana.repo, "worktree", "add", tree)
    write(tree, {"a.py": UNSAFE})
    there = ana.open(tree)
    there.run_agents(["security"])
    react("interval")
    (warning,) = warnings(ana)
    assert warning.text in there.context(path="a.py").text
    assert warning.text not in ana.brain.context("eval", path="a.py").text
    git(ana.repo, "worktree", "remove", "--force", tree)
    react("interval")
    assert not warnings(ana)


def test_a_warning_belongs_to_its_clone(ana, ben, react):
    clone = ana.repo.parent / "second"
    git(ana.repo.parent, "clone", "-q", ana.repo, clone)
    there = Person("ana", ana.home, clone).join(ana.brain.invite().invite).brain
    write(clone, {"a.py": UNSAFE})
    there.run_agents(["security"])
    ana.brain.run_agents(["security"])
    react("interval")
    (warning,) = warnings(ana)
    assert warning.text in there.context(path="a.py").text
    assert warning.text not in ana.brain.context("eval", path="a.py").text
    shutil.rmtree(clone)
    react("interval")
    assert not warnings(ana)


def test_a_proposal_goes_if_its_cause_is_undone_and_stays_if_it_is_committed(ana):
    (finding,) = depend(ana, "redis")
    (waiting,) = ana.brain.proposals()
    assert (waiting.id, waiting.via) == (finding.proposal, "agent:decisions")
    assert depend(ana, "redis") == [finding]
    assert not depend(ana) and not ana.brain.proposals()
    depend(ana, "redis")
    commit(ana.repo, {"requirements.txt": "", "other.txt": "x"})
    assert not depend(ana) and not ana.brain.proposals()
    depend(ana, "redis")
    commit(ana.repo, {})
    assert not depend(ana, "redis") and not depend(ana, "redis")
    assert len(ana.brain.proposals()) == 1


def test_verdicts_are_final_and_adjust_their_rule_until_it_stops(ana):
    ana.brain.approve(depend(ana, "redis")[0].proposal)
    assert not depend(ana, "redis")
    confidences = []
    for name in ("frobnix", "zorblat", "quuxify"):
        (finding,) = depend(ana, name)
        confidences.append(finding.confidence)
        ana.brain.dismiss(finding.proposal, incorrect=True)
        assert not depend(ana, name)
    assert confidences[0] > confidences[1] > confidences[2] and not depend(ana, "blorpify")
    rules = [rule for agent in ana.json("agents", "list")["agents"] for rule in agent["adjusted"]]
    assert {(rule["weight"], rule["muted"]) for rule in rules} == {(1.05, False), (0.343, True)}
    ana.brain.restore(finding.proposal)
    assert depend(ana, "blorpify")


def test_a_bad_rule_or_a_crash_stops_no_other_agent(ana, monkeypatch):
    rule = '\n[[rules.security]]\nid = "mine"\nmessage = "no"\npattern = "("\n'
    write(ana.repo, {"memsync.toml": rule, "a.py": "import os\n" + SAFE})
    answer = ana.json("agents", "run", status=1)
    assert "imports" in {finding["agent"] for finding in answer["findings"]}
    assert [(e["agent"], e["message"][:15]) for e in answer["errors"]] == [
        ("security", "memsync.toml:2:")
    ]
    assert [c.name for c in ana.brain.doctor() if c.status == "failed"] == ["rules"]
    monkeypatch.setattr("memsync.agents.intent.run", lambda inputs: 1 / 0)
    with pytest.raises(MemsyncError, match="ZeroDivisionError") as failed:
        ana.brain.run_agents(["intent", "imports"])
    assert [finding.agent for finding in failed.value.findings] == ["imports"]


def test_check_fails_on_a_warning_and_an_agent_that_is_off_runs_only_by_name(ana):
    write(ana.repo, {"a.py": UNSAFE})
    assert "a.py:2: " in ana.run("agents", "run", "--check", status=1).stdout
    write(ana.repo, {"memsync.toml": '[agents]\noff = ["security"]\n'})
    ana.run("agents", "run", "--check")
    assert not warnings(ana) and ana.brain.run_agents(["security"])


def test_an_automatic_run_leaves_a_handful_waiting(ana, react):
    write(ana.repo, {"requirements.txt": "\n".join(KNOWN)})
    assert react("save", slow=False).wait == 0 and not ana.brain.proposals()
    assert react().wait is None
    react("save")
    assert len(ana.brain.proposals()) == MAX_PROPOSALS < len(depend(ana, *KNOWN))


def test_a_trigger_during_a_cooldown_is_deferred(ana, react, monkeypatch):
    slow = registry.AGENTS["decisions"]._replace(cooldown=1000)
    monkeypatch.setitem(registry.AGENTS, "decisions", slow)
    write(ana.repo, {"a.py": SAFE + "\n"})
    react("save")
    write(ana.repo, {"requirements.txt": "redis\n"})
    assert react("save").wait > 500 and not ana.brain.proposals()
    monkeypatch.setitem(registry.AGENTS, "decisions", slow._replace(cooldown=0))
    assert react().wait is None and ana.brain.proposals()


def test_a_commit_is_read_but_not_a_switch_or_a_pull(ana, react):
    other = ana.repo.parent / "other"
    git(ana.repo, "clone", ".", other)
    commit(other, {"requirements.txt": "django\n"})
    git(ana.repo, "fetch", other, "main:theirs")
    for move in (("switch", "theirs"), ("switch", "main"), ("pull", "--ff-only", other, "main")):
        git(ana.repo, *move)
        react("save")
    assert not ana.brain.proposals()
    commit(ana.repo, {"requirements.txt": "django\nredis\n"})
    commit(ana.repo, {"b.py": ""})
    react("save")
    react("save")
    assert ["Redis" in proposal.text for proposal in ana.brain.proposals()] == [True]


def test_a_session_starts_them_with_no_daemon(ana):
    write(ana.repo, {"a.py": UNSAFE})
    event = {"session_id": "s", "cwd": str(ana.repo), "source": "startup"}
    ana.run("hook", "session-start", "--editor", "claude", stdin=json.dumps(event))
    (warning,) = until(lambda: warnings(ana))
    event["prompt"] = "tidy up a.py and its eval"
    told = ana.run("hook", "prompt", "--editor", "claude", stdin=json.dumps(event))
    assert warning.text in told.stdout


def test_the_daemon_warns_of_a_save_and_proposes_from_a_manifest(ana):
    with foreground(ana):
        until(lambda: is_warm(ana))
        write(ana.repo, {"a.py": UNSAFE, "requirements.txt": "redis\n"})
        until(lambda: warnings(ana) and ana.brain.proposals())
        write(ana.repo, {"a.py": SAFE})
        until(lambda: not warnings(ana))
    assert "WARNING" not in (ana.store / "daemon.log").read_text()


def test_saves_of_config_files_count_and_editors_leftovers_do_not():
    assert all(map(matters_in_worktree, ("x/Dockerfile", ".env.local", "ci.YML", "Gemfile")))
    assert not any(map(matters_in_worktree, (".env.swp", "Dockerfile~", "4913", "a.log", "a.db")))


def test_changes_are_those_of_content_staged_or_not(ana):
    long = "".join(f"value{n} = {n}\n" for n in range(20))
    commit(
        ana.repo, {"old.py": long, "gone.py": "x = 1\n", ".gitignore": "out/\n", "crlf.py": SAFE}
    )
    git(ana.repo, "mv", "old.py", "new.py")
    (ana.repo / "gone.py").unlink()
    (ana.repo / "link.py").symlink_to(ana.home)
    saved = {"a.py": "# top\n" + UNSAFE, "é .py": "y\n", "out/z.py": "z\n", "skip/s.py": "s\n"}
    write(ana.repo, saved | {"crlf.py": SAFE.replace("\n", "\r\n")})
    found = changes.since(str(ana.repo), "HEAD", ["skip/"])
    assert found.keys() == {"a.py", "new.py", "gone.py", "é .py", "link.py"}
    assert (
        found["a.py"].new_lines == {1, 3} and found["a.py"].facts_before.symbols[0].name == "load"
    )
    assert (found["new.py"].old_path, found["new.py"].new_lines) == ("old.py", set())
    assert found["gone.py"].after is found["link.py"].after is found["é .py"].before is None
    for revision in ("nowhere", "--output=x", "", "a\0"):
        with pytest.raises(MemsyncError, match="no commit"):
            changes.since(str(ana.repo), revision)


def test_review_on_a_terminal_takes_one_key_for_each(ana):
    depend(ana, *KNOWN[:5])
    first, second, third, *rest = ana.brain.proposals()
    screen, line = pty.openpty()
    env = ana.env | {"TERM": "xterm", "NO_COLOR": "1", "EDITOR": "echo Reworded >"}
    shown = ""

    def read_until(words, count=1):
        nonlocal shown
        while shown.count(words) < count:
            assert select.select([screen], [], [], 60)[0], shown
            shown += os.read(screen, 1 << 16).decode(errors="replace")

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), line)
    with subprocess.Popen([BIN / "memsync", "review"], cwd=ana.repo, env=env, **streams) as process:
        try:
            read_until("[q]uit")
            os.write(screen, b"\x1b[A")  # an arrow key is not an A
            time.sleep(0.3)
            for number, key in enumerate(b"eadisq", 1):
                read_until("[q]uit", number)
                os.write(screen, bytes([key]))
            read_until("1 approved, 1 dismissed, 1 incorrect, 2 left to review")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(screen)
            os.close(line)
    assert f"rule {first.rule}, confidence {first.confidence:.0%}" in shown
    assert second.evidence[0] in shown and ana.brain.show(third.id).status == "archived"
    assert [e.text for e in ana.brain.list(scope="team")] == ["Reworded"]
    assert ana.brain.proposals() == rest
    assert "[q]uit" not in ana.run("review").stdout
