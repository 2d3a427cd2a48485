import pytest

from memsync.errors import MemsyncError
from memsync.project import settings
from tests.kit import ROOT


def load(person, team=None, user=None, encoding="utf-8"):
    for path, text in ((person.repo / "memsync.toml", team), (person.home / "config.toml", user)):
        if text is not None:
            path.write_bytes(text.encode(encoding))
    return settings.load(person.project.checkout)


def test_the_user_wins_and_lists_are_joined(ana):
    assert (load(ana)["context.budget"], load(ana)["index.ignore"]) == (4000, ())
    assert load(ana, "context.budget = 10\nindex.ignore = ['a']")["context.budget"] == 10
    both = load(ana, user="[context]\nbudget = 20\n[index]\nignore = ['!b']\n[stats]\nprice = 2")
    assert (both["context.budget"], both["index.ignore"]) == (20, ("a", "!b"))
    assert repr(both["stats.price"]) == "2.0"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(ana, encoding):
    text = "# café\r\n\r\n[Context]\r\nBudget = 10\r\n"
    assert load(ana, text, encoding=encoding)["context.budget"] == 10


def test_unknown_keys_and_the_users_own_in_the_teams_file_only_get_a_warning(ana, monkeypatch):
    monkeypatch.delenv("MEMSYNC_MODEL")
    found = load(ana, "search.model = 'evil'\nstats.price = 'x'\n[later]\nthing = 1")
    assert (found["search.model"], found["stats.price"]) == ("", 3.0)
    monkeypatch.setenv("MEMSYNC_MODEL", "off")
    checks = [check for check in ana.brain.doctor() if check.name == "settings"]
    assert [check.status for check in checks] == ["warning"] * 3
    assert "later.thing" in checks[-1].detail


def test_the_environment_overrides_the_model(ana):
    assert load(ana, user="search.model = '/models'")["search.model"] == "off"


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        ("context.budget = '10'", "context.budget", "context.budget must be a whole number"),
        ("context.budget = true", "context.budget", "whole number"),
        ("context.budget = 0", "context.budget", "from 1 to"),
        ("index.ignore = 'vendor/'", "index.ignore", "list of strings"),
        ("index.ignore = [1]", "index.ignore", "list of strings"),
        ("\n[context\n", "context.budget", "line 2"),
        ("a = " + "[" * 5000, "context.budget", "not valid TOML"),
        ("a = " + "9" * 5000, "context.budget", "not valid TOML"),
        ("a" + ".a" * 20_000 + " = 1", "context.budget", "not valid TOML"),
    ],
    ids=range(9),
)
def test_a_mistake_names_its_file_and_place_and_stops_nothing_else(ana, text, name, said):
    found = load(ana, text)
    with pytest.raises(MemsyncError, match=f"^memsync.toml.*{said}"):
        found[name]
    assert found["stats.price"] == 3.0
    ana.brain.add("Retry later")
    assert ana.brain.search("retry", mode="hybrid").results
    assert [check.name for check in ana.brain.doctor() if check.status == "failed"] == ["settings"]


def test_the_teams_file_cannot_be_a_link_to_the_outside(ana):
    load(ana, user="context.budget = 5")
    (ana.repo / "memsync.toml").symlink_to(ana.home / "config.toml")
    with pytest.raises(MemsyncError, match="leaves the repository"):
        load(ana)["context.budget"]


def test_every_setting_is_in_the_manual():
    manual = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in settings.SETTINGS if f"`{name}`" not in manual] == []
