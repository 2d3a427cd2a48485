import os
import pty
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import keyring
import pytest
from keyring.backend import KeyringBackend

from memsync import MemsyncError
from memsync.mcp.server import answer
from memsync.mcp.spec import TOOLS
from memsync.vault import vault_key
from tests.hooks.calls import told
from tests.kit import BIN, ROOT, git

VALUE = "quokka-marmalade-lighthouse"


class Ring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.kept, self.before = {}, lambda: None

    def get_password(self, service, username):
        self.before()
        return self.kept.get((service, username))

    def set_password(self, service, username, password):
        self.before()
        self.kept[service, username] = password


@pytest.fixture
def ring(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", Ring())
    return keyring.get_keyring()


def refusal(call, *arguments):
    with pytest.raises(MemsyncError) as caught:
        call(*arguments)
    assert VALUE not in caught.value.message + caught.value.hint
    return caught.value.code


def key_file(person):
    (file,) = person.home.glob("vault-*.key")
    return file


def assert_shut(person, code, brain=None):
    brain, before = brain or person.brain, (person.local / "vault").read_bytes()
    assert refusal(brain.vault_get, "db") == refusal(brain.vault_set, "other", VALUE) == code
    assert refusal(brain.vault_remove, "db") == refusal(brain.vault_list) == code
    assert (person.local / "vault").read_bytes() == before


def test_the_commands_give_a_value_back_exactly(ana):
    lines = "-----one\r\n\tCafe\u0301 日本語 \x1b[2J\n\n"
    assert str(ana.home) in ana.run("vault", "set", "pem", "-", stdin=lines).stderr
    assert ana.json("vault", "set", "db", "-", stdin=" a b \r\n") == {"action": "set", "name": "db"}
    assert ana.run("vault", "get", "pem").stdout == lines
    assert ana.json("vault", "get", "db") == {"name": "db", "value": " a b "}
    ana.run("vault", "remove", "pem")
    assert ana.json("vault", "list") == ["db"]
    assert key_file(ana).stat().st_mode & 0o777 == 0o600


def test_a_terminal_hides_what_is_typed_and_escapes_what_is_shown(ana):
    def on_terminal(*words, typed=None):
        ours, theirs = pty.openpty()
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        command = [BIN / "memsync", "vault", *words]
        with subprocess.Popen(command, cwd=ana.repo, env=ana.env, start_new_session=True, **ends):
            shown = os.read(ours, 4096)
            if typed:
                os.write(ours, typed)
        os.write(theirs, b"END")
        while not shown.endswith(b"END"):
            shown += os.read(ours, 4096)
        os.close(ours), os.close(theirs)
        return shown.decode()

    assert VALUE not in on_terminal("set", "db", typed=f"{VALUE}\x1b[2J\n".encode())
    assert on_terminal("get", "db") == f"{VALUE}\\x1b[2J\r\nEND"


def test_a_mistake_is_refused_without_repeating_the_value(ana):
    for words in ([f"--{VALUE}"], ["two", VALUE], []):
        assert VALUE not in str(ana.error("vault", "set", "db", *words, status=2))
    for name, value in ((f"{VALUE}\nx", "x"), ("", VALUE), ("db", ""), ("db", VALUE + "\udc80")):
        assert refusal(ana.brain.vault_set, name, value) == "invalid"
    assert refusal(ana.brain.vault_set, "db", VALUE * 10_000) == "too_large"
    assert refusal(ana.brain.vault_remove, "db") == "not_found"
    assert ana.brain.vault_list() == [] and not list(ana.home.glob("vault*"))


def test_nothing_else_shows_a_secret_and_no_file_holds_it(ana, ben, tmp_path):
    brain = ana.brain
    brain.vault_set("staging-db", VALUE)
    brain.add("The staging database is reset nightly.", kind="rule")
    brain.sync(), ben.brain.sync(), brain.bundle("team.bundle"), brain.export_wiki("wiki")
    brain.export_jsonl("all.jsonl", private=True)
    ana.run("export", "--all")
    asked = "staging-db staging database quokka"
    shown = [brain.search(asked), brain.context(asked), brain.log(), brain.list(all=True)]
    shown += [brain.doctor(), told(ana, "session-start"), told(ana, "prompt", "t", prompt=asked)]
    with ana.acting():
        for name, given in (("memory_search", {"query": asked}), ("context", {"task": asked})):
            shown.append(answer(TOOLS[name], given, ana.repo, "mcp:test"))
    assert "reset nightly" in str(shown) and VALUE not in str(shown)
    assert not any("vault" in name for name in TOOLS) and ben.brain.vault_list() == []
    files = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    assert any(b"reset nightly" in data for data in files)
    assert not any(VALUE.encode() in data for data in files)
    assert b"staging-db" not in (ana.local / "vault").read_bytes()


def test_it_survives_reindex_erase_git_clean_and_joining_a_team(ana, person, relay):
    cy = person("cy").init()
    cy.brain.vault_set("db", VALUE)
    cy.brain.erase(cy.brain.add("A slip.").entry.id)
    cy.brain.reindex()
    git(cy.repo, "clean", "-ffdx")
    ana.brain.add_remote("origin", relay.url)
    assert cy.join(ana.brain.invite().invite).brain.vault_get("db") == VALUE
    assert person("cy").init().brain.vault_list() == []


def test_concurrent_sets_lose_nothing(ana):
    names = [f"n{number:02}" for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: ana.brain.vault_set(name, name * 2), names))
    assert [ana.brain.vault_get(name) for name in names] == [name * 2 for name in names]
    assert key_file(ana)


def test_an_old_value_leaves_no_bytes_even_in_what_a_crash_left(ana):
    ana.brain.vault_set("a", VALUE * 100), ana.brain.vault_set("b", VALUE * 100)
    shutil.copy(ana.local / "vault", ana.local / ".vault.0a.tmp")
    ana.brain.vault_set("a", "short"), ana.brain.vault_remove("b")
    assert sum(file.stat().st_size for file in ana.local.glob("*vault*")) < 150


def test_a_missing_or_damaged_key_is_never_replaced(ana):
    ana.brain.vault_set("db", VALUE)
    file = key_file(ana)
    saved = file.read_bytes()
    for damaged in (b"", b"\xff", saved[:-9] + b"00000000"):
        file.write_bytes(damaged)
        assert_shut(ana, "vault_key")
    file.unlink()
    assert_shut(ana, "vault_key")
    assert not list(ana.home.glob("vault*"))
    file.write_bytes(saved)
    assert ana.brain.vault_get("db") == VALUE


def test_a_damaged_or_newer_vault_is_never_overwritten(ana):
    ana.brain.vault_set("db", VALUE)
    file = ana.local / "vault"
    saved = file.read_bytes()
    for damaged in (b"", saved[:20], saved[:60], saved[:-1], saved[:-1] + bytes([saved[-1] ^ 1])):
        file.write_bytes(damaged)
        assert_shut(ana, "damaged_vault")
    file.write_bytes(saved.replace(b"vault 1", b"vault 2"))
    assert_shut(ana, "newer_version")


def test_a_keyring_holds_the_key_under_a_name_that_only_its_home_knows(ana, ring, tmp_path):
    ana.brain.vault_set("db", VALUE)
    (key,) = ring.kept.values()
    assert key not in key_file(ana).read_text() and ana.open().vault_get("db") == VALUE
    kept = key_file(ana)
    kept.rename(tmp_path / "key")
    assert_shut(ana, "vault_key")
    (tmp_path / "key").rename(kept)
    ring.kept.clear()
    assert_shut(ana, "vault_key")
    assert not ring.kept


@pytest.mark.parametrize("fault", ["fails", "waits"])
def test_a_keyring_that_fails_or_waits_counts_as_none(ana, person, ring, monkeypatch, fault):
    ana.brain.vault_set("db", VALUE)
    unlocked = threading.Event()
    ring.before = unlocked.wait if fault == "waits" else lambda: 1 / 0
    monkeypatch.setattr(vault_key, "_NO_TERMINAL_TIMEOUT", 0.02)
    monkeypatch.setattr(vault_key, "_TERMINAL_TIMEOUT", 0.02)
    assert_shut(ana, "vault_key")
    cy = person("cy").init()
    cy.brain.vault_set("db", VALUE)
    assert cy.brain.vault_get("db") == VALUE and len(ring.kept) == 1
    unlocked.set()


def test_a_vault_of_the_first_format_opens(ana):
    for file in (ROOT / "tests/fixtures/vault-1").iterdir():
        shutil.copy(file, ana.home if file.suffix else ana.local)
    held = {name: ana.brain.vault_get(name) for name in ana.brain.vault_list()}
    assert held == {"door": "open sesame", "café": "one\r\n日本語\n"}
