import pytest

from memsync.errors import MemsyncError
from memsync.log import credentials
from memsync.sync.addresses import is_loopback, ticket
from tests.log.forging import device, texts
from tests.relay.hosting import (
    SECRET,
    greeted,
    hear,
    journal,
    operate,
    refusal,
    team_of,
    wipe,
)


def test_a_team_needs_the_secret_once_and_its_members_only_the_invite(ana, person, hosted):
    relay = hosted(env={"MEMSYNC_RELAY_SECRET": SECRET})
    ana.brain.add("kept")
    ana.brain.add_remote("origin", relay.url)
    error = refusal(ana.brain.push)
    assert error.code == "needs_secret" and "--secret -" in error.hint
    ana.brain.add_remote("origin", relay.url, secret="a wrong guess at it")
    assert "is not it" in refusal(ana.brain.push).message
    assert [path.name for path in relay.data.iterdir()] == ["relay.lock"]

    ana.run("remote", "add", "origin", relay.url, "--secret", "-", stdin=SECRET + "\r\n")
    invite = ana.brain.invite().invite
    ben = person("ben").join(invite)
    wipe(relay)
    assert ben.brain.push().sent == 1
    assert texts(person("cleo").join(invite)) == ["kept"]

    (url,) = credentials.decode(invite, "invite").remotes.values()
    eve = person("eve").init()
    eve.brain.add_remote("origin", url)
    assert "is not it" in refusal(eve.brain.push).message

    files = [*ana.store.rglob("*"), *ana.home.rglob("*"), *relay.data.rglob("*")]
    assert not [file for file in files if file.is_file() and SECRET.encode() in file.read_bytes()]
    told = f"{journal(relay)} {ana.brain.remotes()}"
    assert "needs_secret" in told
    assert SECRET not in told + url and ticket(SECRET, team_of(ana)) not in told


def test_off_loopback_a_secret_is_made_kept_and_asked_for(ana, hosted):
    relay = hosted(patch="serve.is_loopback = lambda host: False")
    ana.brain.add_remote("origin", relay.url)
    assert refusal(ana.brain.push).code == "needs_secret"
    file = relay.data / "secret"
    secret, started = file.read_text(), journal(relay)[0]
    assert (started["secret_file"], started["secret_needed"]) == (str(file), "always")
    assert file.stat().st_mode & 0o077 == 0 and secret.strip() not in str(journal(relay))
    relay.restart()
    ana.brain.add("news")
    ana.brain.add_remote("origin", relay.url, secret=secret)
    assert ana.brain.push().sent == 1


def test_only_this_machines_own_addresses_are_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.8.0.1", "::1", "localhost"]))
    assert not any(map(is_loopback, ["0.0.0.0", "::", "192.0.2.1", "localhost.example.com"]))


def test_on_loopback_only_a_forwarded_caller_needs_the_secret(ana, relay):
    def ask(ticket="", **headers):
        with greeted(relay, team_of(ana), device(ana), ticket, additional_headers=headers) as line:
            return hear(line, "prove")

    made = ticket((relay.data / "secret").read_text(), team_of(ana))
    assert ask() and ask(made, Forwarded="for=192.0.2.1")
    for name, value in [
        ("X-Forwarded-For", "192.0.2.1"),
        ("x-forwarded-for", ""),
        ("Forwarded", "for=192.0.2.1"),
        ("X-Real-IP", "192.0.2.1"),
        ("Via", "1.1 proxy"),
    ]:
        with pytest.raises(MemsyncError, match="operator's secret"):
            ask(**{name: value})


def test_a_secret_file_is_read_as_editors_save_it_and_wins_over_the_variable(ana, hosted, tmp_path):
    (tmp_path / "given").write_text(f"{SECRET}\r\n", encoding="utf-16")
    relay = hosted("--secret-file", tmp_path / "given", env={"MEMSYNC_RELAY_SECRET": "x" * 20})
    ana.brain.add("news")
    ana.brain.add_remote("origin", relay.url, secret=SECRET)
    assert ana.brain.push().sent == 1


def test_a_relay_does_not_start_on_a_secret_that_is_easy_to_guess(tmp_path):
    (tmp_path / "secret").write_text("\n")
    for words in ([], ["--secret-file", tmp_path / "secret"]):
        said = operate(tmp_path, "--listen", "127.0.0.1:0", *words, status=1).stderr
        assert f"{tmp_path / 'secret'} must be at least 16" in said
