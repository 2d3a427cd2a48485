"""Bots: a token in the environment, and a checkout that is thrown away."""

from contextlib import contextmanager
from unittest import mock

import pytest

from memsync import MemsyncError
from tests.kit import with_variables
from tests.log.forging import texts
from tests.sync.transports.carriers import bare
from tests.team.devices import replica


@pytest.fixture
def token(ana, relay):
    ana.brain.add_remote("origin", relay.url)
    ana.brain.add("from ana")
    return ana.brain.token("ci").token


@contextmanager
def job(checkout, token):
    with with_variables({"MEMSYNC_TOKEN": token}):
        yield checkout.open()


def test_a_fresh_checkout_reads_and_pushes_at_once_and_makes_no_device_key(ana, token, person):
    bot, env = person("bot"), {"MEMSYNC_TOKEN": token + "\n"}
    assert [entry["text"] for entry in bot.json("list", env=env)] == ["from ana"]
    assert bot.json("add", "from the job", env=env)["entry"]["author"] == "ci"
    for command in ("init", "join", "doctor"):
        bot.run(command, env=env)
    ana.brain.pull()
    assert texts(ana) == ["from ana", "from the job"]
    assert not (bot.home / "device.key").exists()


def test_a_readers_token_cannot_write_and_no_token_can_invite(ana, token, person):
    reader = ana.json("token", "docs", "--role", "reader")["token"]
    with job(person("bot"), reader) as brain:
        assert len(brain.list()) == 1
        with pytest.raises(MemsyncError, match="a reader cannot"):
            brain.add("no")
    with job(person("bot"), token) as brain, pytest.raises(MemsyncError, match="only an admin"):
        brain.invite()


def test_many_jobs_add_no_chains_and_two_at_once_lose_nothing(ana, token, person):
    sizes = set()
    for number in range(4):
        with job(person("bot"), token) as brain:
            brain.add(f"job {number}")
        ana.brain.pull()
        sizes.add(len(replica(ana).tips()))
    assert len(sizes) == 1
    with job(person("bot"), token) as one, job(person("bot"), token) as other:
        one.add("left")
        other.add("right")
    ana.brain.pull()
    assert len(texts(ana)) == 7


def test_a_removed_token_says_so_in_a_fresh_checkout_and_in_a_cached_one(ana, token, person):
    cached, env = person("bot"), {"MEMSYNC_TOKEN": token}
    cached.run("list", env=env)
    ana.brain.remove_member("ci")
    for error in (person("bot").error("list", env=env), cached.error("add", "late", env=env)):
        assert error["code"] == "removed" and "MEMSYNC_TOKEN" in error["message"]
        assert "memsync token" in error["hint"]
    ana.brain.pull()
    assert texts(ana) == ["from ana"]


def test_a_junk_token_is_named_and_never_echoed(ana, token, person):
    bot = person("bot")
    for junk in ("junk", token[:-9], ana.brain.invite().invite):
        with pytest.raises(MemsyncError, match=r"^MEMSYNC_TOKEN is not") as raised, job(bot, junk):
            pass
        assert junk[-20:] not in raised.value.message + raised.value.hint
    assert not bot.store.exists()
    with pytest.raises(MemsyncError, match="another team"), job(person("eve").init(), token):
        pass


def test_a_job_fails_if_its_write_or_erase_cannot_be_pushed(token, person, relay):
    with job(person("bot"), token) as brain:
        entry = brain.add("a slip").entry
        relay.kill()
        for change in (lambda: brain.add("more"), lambda: brain.erase(entry.id)):
            with pytest.raises(MemsyncError, match="saved only in this checkout"):
                change()


def test_a_retried_job_pushes_what_the_first_try_could_not(ana, token, person, relay):
    with job(person("bot"), token) as brain:
        relay.kill()
        with pytest.raises(MemsyncError, match="saved only in this checkout"):
            brain.add("twice")
        relay.start()
        assert brain.add("twice").action == "unchanged"
    ana.brain.pull()
    assert "twice" in texts(ana)


def test_a_removed_bot_fails_over_git_too(ana, person, tmp_path):
    ana.brain.add_remote("origin", f"git+{bare(tmp_path / 'host.git')}")
    with job(person("bot"), ana.brain.token("ci").token) as brain:
        ana.brain.remove_member("ci")
        with pytest.raises(MemsyncError) as caught:
            brain.add("too late")
    assert caught.value.code == "removed"


@pytest.fixture
def deputy(ana, token, person):
    return person("dee").join(ana.brain.invite(role="admin").invite)


@pytest.mark.parametrize("flags", [[], ["--keep-tokens"]])
def test_a_removed_admins_tokens_go_too_unless_they_are_kept(ana, token, deputy, person, flags):
    env = {"MEMSYNC_TOKEN": deputy.brain.token("deploy").token}
    done = ana.json("members", "remove", "dee", *flags)
    assert [m["name"] for m in done if m["removed"]] == ["dee"] + ["deploy"] * (not flags)
    person("bot").run("list", env=env, status=0 if flags else 1)
    person("bot").run("list", env={"MEMSYNC_TOKEN": token})


def test_a_token_or_invite_from_an_admin_who_had_not_pulled_opens_everything(ana, deputy, person):
    ana.brain.remove_member("ci")
    ana.brain.add("under a new key")
    ana.brain.push()
    with job(person("bot"), deputy.brain.token("docs").token) as brain:
        assert len(brain.list()) == 2
    ana.brain.remove_member("docs")
    ana.brain.add("under a newer key")
    ana.brain.push()
    assert len(texts(person("cy").join(deputy.brain.invite().invite))) == 3


def test_a_bot_that_lacks_a_key_fails_until_a_teammate_syncs(ana, deputy, person, relay):
    ana.brain.remove_member("ci")
    ana.brain.add("under a new key")
    relay.kill()
    bot, env = person("bot"), {"MEMSYNC_TOKEN": deputy.brain.token("docs").token}
    relay.start()
    ana.brain.push()
    with mock.patch("memsync.log.author.Author.share_keys"):  # as a push by the first release
        deputy.brain.push()
    for _ in range(2):
        assert bot.error("list", env=env)["code"] == "missing_keys"
    ana.brain.sync()
    assert len(bot.json("list", env=env)) == 2
