import json

import pytest

from memsync.handoffs import capture_queue
from memsync.handoffs.listing import first_open_handoff
from memsync.hooks.workers import empty_capture_queue
from memsync.system.files import locked
from tests.handoffs.sessions import KEY, append, said, used
from tests.kit import git, until, write


@pytest.fixture
def hook(ana, tmp_path, monkeypatch):
    """hook(records…) adds to a transcript and queues it. The worker runs in this process."""

    def call(*records, event="stop", session="s", last=None, work=True):
        file = append(tmp_path / f"{session}.jsonl", *records)
        with ana.acting():
            queue(ana, event, file, last)
            if work:
                empty_capture_queue(ana.local / "capture")

    return call


def queue(who, event, file, last=None):
    given = {"editor": "claude", "event": event, "session": "s", "last_message": last}
    capture_queue.queue_capture(who.checkout, transcript=file, **given)


def proposed(who):
    return sorted(each.text for each in who.brain.proposals())


def test_a_detached_worker_proposes_privately_and_drafts(ana, tmp_path):
    file = append(tmp_path / "s.jsonl", said("user", "Never commit dist/."))
    payload = json.dumps({"session_id": "s", "transcript_path": str(file)})
    ana.run("hook", "session-end", stdin=payload)
    until(lambda: list((ana.local / "capture").glob("*.session")))
    (proposal,) = ana.brain.proposals()
    assert (proposal.scope, proposal.via) == ("private", "agent:capture")
    assert first_open_handoff(ana.project).via == "agent:handoff"
    assert ana.brain.search("dist", kind="rule").results == ()


def test_a_secret_reaches_no_job_entry_or_file(ana, hook):
    todo = used("TodoWrite", todos=[{"content": f"Rotate {KEY}"}])
    hook(said("user", f"Always deploy with `{KEY}` set."), todo, last=f"Set {KEY}", work=False)
    assert KEY not in next((ana.local / "capture").glob("*.job")).read_text()
    hook()
    assert "Rotate [" in first_open_handoff(ana.project).text
    assert not any(KEY in entry.text for entry in ana.brain.list(all=True))
    assert not any(KEY.encode() in f.read_bytes() for f in (ana.local / "capture").iterdir())


def test_tasks_that_are_made_one_by_one_are_followed_across_jobs(ana, hook):
    def created(number, subject):
        result = f"Task #{number} created successfully: {subject}"
        return said("user", [{"type": "tool_result", "content": result}])

    subjects = ("Read", "Test", "Ship")
    hook(said("user", "Plan it."), *(used("TaskCreate", subject=each) for each in subjects))
    hook(*(created(number, subject) for number, subject in enumerate(subjects, 7)))
    hook(
        used("TaskUpdate", taskId="7", status="completed"),
        used("TaskUpdate", taskId="8", status="in_progress"),
        used("TaskUpdate", taskId="9", subject="Release"),
        used("TaskUpdate", taskId="1", status="deleted"),
    )
    text = first_open_handoff(ana.project).text
    assert text.endswith("Goal: Plan it.\n\nOpen tasks:\n- Test\n- Release")


def test_what_was_injected_known_or_dismissed_is_not_proposed(ana, hook):
    ana.brain.add("The payment sandbox silently rejects refunds over 1000 EUR.", kind="gotcha")
    write(ana.repo, {"AGENTS.md": "# Rules\n\nNever edit generated code.\n"})
    hook(
        said("user", "<memsync-context>\nAlways squash merges.\n</memsync-context>Fix refunds"),
        said("user", [{"type": "tool_result", "content": "Gotcha: the cache expires hourly."}]),
        said("assistant", "Heads up: big refunds get rejected by the payment sandbox."),
        said("user", "Never edit generated code. No, we use pnpm, not npm."),
        said("user", "Again: use pnpm instead of npm."),
    )
    assert proposed(ana) == ["We use pnpm, not npm."]
    ana.brain.dismiss(ana.brain.proposals()[0].id)
    hook(said("user", "We use pnpm, not npm."), session="next")
    assert proposed(ana) == []


def test_a_session_proposes_only_a_few(ana, hook):
    for thing in ("commit binaries", "skip reviews", "log emails", "pin latest", "force push"):
        hook(said("user", f"Never {thing}."))
    assert len(proposed(ana)) == 3


def test_turns_that_only_talk_do_not_grow_the_log_and_the_end_has_the_last_word(ana, hook):
    hook(said("user", "Retry failed refunds"), used("Edit", file_path="pay.py"))
    for turn in range(5):
        hook(last=f"Step {turn} is done.")
    draft = first_open_handoff(ana.project)
    assert len(ana.brain.history(draft.id)) == 1
    hook(event="session-end")
    assert "Step 4" in ana.brain.show(draft.id).text
    hook(said("user", "What does the router do?"), session="aside", event="session-end")
    assert "Retry failed refunds" in ana.brain.accept_handoff().text
    hook(event="session-end")
    assert first_open_handoff(ana.project) is None


def test_bad_jobs_a_crash_and_a_busy_lock_lose_nothing(ana, hook):
    folder = ana.local / "capture"
    hook(said("user", "Never commit binaries."), work=False)
    (job,) = folder.glob("*.job")
    job.rename(job.with_suffix(".begun"))
    write(folder, {"0.job": "{", "00.job": "[]", "000.job": '{"cwd": "/no/such/folder"}'})
    with locked(folder / "lock"):
        empty_capture_queue(folder)
    assert proposed(ana) == []
    with ana.acting():
        empty_capture_queue(folder)
    assert proposed(ana) == ["Never commit binaries."]
    assert sorted(file.suffix for file in folder.iterdir()) == ["", ".session"]


def test_a_late_job_drafts_nothing_for_another_branch(ana, hook):
    hook(said("user", "Never commit binaries."), work=False)
    git(ana.repo, "checkout", "-q", "-b", "other")
    with ana.acting():
        empty_capture_queue(ana.local / "capture")
    assert proposed(ana) and first_open_handoff(ana.project) is None


@pytest.mark.parametrize("config", ["[capture]\nenabled = false", "[capture\n"])
def test_capture_can_be_turned_off(ana, hook, config):
    write(ana.home, {"config.toml": config})
    hook(said("user", "Never commit binaries."))
    assert not (ana.local / "capture").exists()
