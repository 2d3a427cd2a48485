from itertools import product
from random import Random

import pytest

from memsync.brain.globs import escaped, matches
from memsync.brain.moves import former_places, is_within, moved, place_here
from tests.brain.sketch import state


def checkout(*folders):
    return lambda path: any(is_within(folder, path) for folder in folders)


@pytest.mark.parametrize(
    ("layer", "new", "expected"),
    [
        ("p/api", "s", "s"),
        ("p/api/db", "s/x", "s/x/db"),
        ("p/api", ".", "."),
        ("p/api/db", ".", "db"),
    ],
)
def test_a_layer_moves_with_its_folder_and_notes_the_move(layer, new, expected):
    assert moved(state(layer=layer), "p/api", new) == state(layer=expected, moved=[f"p/api\t{new}"])


def test_other_entries_are_left_as_they_are():
    for other in (state(layer="api-gateway"), state(files=["api", "api/", "x/api/*", "api2/*"])):
        assert moved(other, "api", "s") is other


@pytest.mark.parametrize(
    ("glob", "old", "new", "expected"),
    [
        ("p/api/**/*.py", "p/api", "s", "s/**/*.py"),
        ("!p/api/gen/", "p/api", "s", "!s/gen/"),
        ("./p/api/*.py", "p/api", "s", "s/*.py"),
        ("p/api", "p/api", "s", "/s"),
        ("p/api/*.py", "p/api", ".", "/*.py"),
        ("p/api/", "p/api", ".", "/**"),
        ("app/x/*.ts", "app/x", "app/[id]", "app/\\[id\\]/*.ts"),
        ("app/\\[id\\]/*.ts", "app/[id]", "app/x", "app/x/*.ts"),
        ("a/*.ts", "a", "!b", "\\!b/*.ts"),
    ],
)
def test_globs_that_name_the_folder_follow_it(glob, old, new, expected):
    assert moved(state(files=[glob]), old, new)["files"] == (expected,)


def test_a_moved_glob_matches_the_moved_files_on_either_branch():
    folders, tails = ["a", "p/a", "p/[id]", "!q", "r/s/*"], ["", "/", "/*.py", "/**/x.py", "/d/"]
    for old, new, tail, file in product(folders, folders, tails, ["x.py", "d/x.py", "y.md"]):
        glob = "/" + escaped(old) + tail
        after, expected = moved(state(files=[glob]), old, new), matches([glob], f"{old}/{file}")
        assert matches(after["files"], f"{new}/{file}") == expected
        assert matches(place_here(after, checkout(old))[1], f"{old}/{file}") == expected


@pytest.mark.parametrize(
    ("folders", "expected"), [(["a"], "a/db"), (["b"], "b/db"), (["a", "b"], "b/db"), ([], "b/db")]
)
def test_only_a_branch_with_just_the_old_folder_keeps_entries_there(folders, expected):
    assert place_here(moved(state(layer="a/db"), "a", "b"), checkout(*folders)) == (expected, ())


def test_a_branch_from_any_time_finds_the_entry_in_the_folder_that_it_has():
    for seed in range(300):
        random = Random(seed)
        now, been = state(layer="a/x/db"), ["a/x/db"]
        for name in random.sample("bcdefg", random.randint(1, 6)):
            top, middle, _ = now["layer"].split("/")
            if random.random() < 0.5:
                now = moved(now, top, name)
            else:
                now = moved(now, f"{top}/{middle}", f"{top}/{name}")
            been.append(now["layer"])
        for layer in been:
            assert place_here(now, checkout(layer))[0] == layer, been
            assert layer in [now["layer"], *(at for at, _ in former_places(now, checkout()))]


def test_moves_that_lead_on_for_ever_are_cut_off():
    assert len(list(former_places(state(layer="a", moved=["a/b\ta"]), checkout()))) < 100


def test_each_glob_goes_back_by_its_own_moves():
    now = moved(moved(state(files=["a/*.py", "b/*.py"]), "a", "x"), "b", "y")
    assert place_here(now, checkout("a", "b")) == (".", ("a/*.py", "b/*.py"))
    assert place_here(now, checkout("x", "b")) == (".", ("b/*.py", "x/*.py"))


def test_a_move_there_and_back_is_found_from_between():
    now = moved(moved(state(layer="a"), "a", "b"), "b", "a")
    assert [place_here(now, checkout(folder))[0] for folder in "ab"] == ["a", "b"]
