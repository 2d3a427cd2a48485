"""Homes that are thrown away, missing, or on a network disk."""

import shutil

import pytest

from memsync.errors import MemsyncError
from memsync.project import data_folder
from tests.kit import Person, write
from tests.project.clones import listed


class InContainer(Person):
    """`home` is the whole home folder, and nothing says where memsync's data goes."""

    variables = (("REMOTE_CONTAINERS", "true"),)

    @property
    def env(self):
        unset = ("MEMSYNC_HOME", "XDG_DATA_HOME")
        usual = {name: value for name, value in super().env.items() if name not in unset}
        return usual | {"HOME": str(self.home), **dict(self.variables)}


@pytest.fixture
def boxed(host, tmp_path):
    (tmp_path / "box").mkdir()
    return InContainer("ben", tmp_path / "box", host.clone("ben").repo)


def work(person, invite, **how):
    person.run("join", invite, "--name", "ben", **how)
    person.run("add", "Only mine", "--private", **how)
    person.run("vault", "set", "db", "hunter2", **how)


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_a_rebuilt_dev_container_keeps_its_seat_and_its_vault(boxed, host, is_upgraded, request):
    ana = host.clone("ana").init()
    ana.brain.add_remote("origin", "git+origin")
    env = request.getfixturevalue("first_release") if is_upgraded else None
    work(boxed, ana.brain.invite().invite, env=env)
    device = boxed.json("status")["device"]
    shutil.rmtree(boxed.home)
    boxed.home.mkdir()
    assert boxed.run("vault", "get", "db").stdout == "hunter2"
    boxed.run("add", "After the rebuild", "--sync")
    assert boxed.json("status")["device"] == device and ana.brain.pull().received == 1
    boxed.variables = ()  # as when an assistant starts the MCP server
    assert listed(boxed) == [("private", "Only mine"), ("team", "After the rebuild")]


def test_a_dev_containers_settings_stay_in_its_home(boxed):
    boxed.run("init")
    write(boxed.home, {".local/share/memsync/config.toml": "[context]\nbudget = 777\n"})
    assert boxed.json("context", "anything")["budget"] == 777


def test_outside_a_container_a_data_folder_in_the_clone_is_not_used(boxed, tmp_path):
    boxed.run("init")
    boxed.home, boxed.variables = tmp_path / "laptop", ()
    assert boxed.error("list")["code"] == "not_initialised"


@pytest.mark.parametrize("mounted", ["home", "workspaces"])
def test_a_kept_volume_is_preferred_to_gits_folder(tmp_path, monkeypatch, mounted):
    volume = tmp_path / mounted
    volume.mkdir()
    for name in ("MEMSYNC_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CODESPACES", "true")
    monkeypatch.setattr(data_folder, "_KEPT_VOLUMES", (str(tmp_path / "workspaces"),))
    monkeypatch.setattr("os.path.ismount", lambda path: str(path) == str(volume))
    clone = tmp_path / "workspaces" / "shop"
    chosen = data_folder.choose(clone / ".git" / "memsync", is_bot=False, is_joining=True)
    assert chosen.is_relative_to(volume) and not chosen.is_relative_to(clone)


def test_on_a_network_home_the_stores_go_to_a_local_disk(host, tmp_path, monkeypatch):
    monkeypatch.setattr(data_folder, "file_system", lambda path: "nfs4")
    monkeypatch.setattr(data_folder, "_LOCAL_DISK", tmp_path / "local")
    ana = host.clone("ana").init()
    ana.brain.add("Only mine", private=True)
    ana.brain.add("Everywhere", personal=True)
    ana.run("context", "mine")
    assert len(listed(ana)) == 2 and not list(ana.home.glob("[!l]*/**/*.mdb"))
    assert ana.store.is_relative_to(tmp_path / "local")
    assert all(file.stat().st_mode & 0o1000 for file in ana.store.glob("log-*.mdb"))
    ana.checkout.disk.chmod(0o777)
    with pytest.raises(MemsyncError, match="another user could change it"):
        ana.open()
