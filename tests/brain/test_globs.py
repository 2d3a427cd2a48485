import subprocess
from itertools import product
from random import Random

import pytest

from memsync.brain.globs import anchor_of, anchors_of_path, escaped, matches
from tests.kit import git

NAMES = ["a", "b", "ab", "a.py", "B", ".a", "1", "[a]", "a]", "a-b", "!a", "*", "^", "a b"]
PATHS = [*NAMES, *map("/".join, product(NAMES[:4] + NAMES[7:8], repeat=2))]
PATHS += [*map("/".join, product("ab", "ab", NAMES)), "a/b/a/b/a.py"]
PIECES = [
    "a",
    "a",
    "b",
    "b",
    "*",
    "*",
    "?",
    ".py",
    "[ab]",
    "[!a]",
    "[^a]",
    "[a-b]",
    "[b-a]",
    "[]a]",
]
PIECES += ["[a-]", "[a\\]]", "[[:digit:]]", "[![:lower:].]", "[[:no:]]", "[[^]", "\\*", "\\[a\\]"]
PIECES += ["\\!", "\\a", "\\ b", "]", "-", "[[:punct:]]", "[a-b-1]", "[+-\\]]"]


def random_glob(random):
    def segment():
        if random.random() < 0.2:
            return random.choice(("**", "**", "***"))
        return "".join(random.choices(PIECES, k=random.choice((1, 1, 2, 3)))).replace("**", "*")

    body = "/".join(segment() for _ in range(random.choice((1, 1, 2, 2, 3))))
    return random.choice(("", "", "/")) + body + random.choice(("", "", "", "", "", "/", "/", "[a"))


def test_a_glob_matches_the_files_that_git_would_ignore(tmp_path):
    random = Random(1)
    globs = sorted({random_glob(random) for _ in range(900)} | {"a\\", "/", "[", "[!", "[a-"})
    git(tmp_path, "init", "-q")
    for number, glob in enumerate(globs):
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / ".gitignore").write_text(glob + "\n")
    asked = "".join(f"{number}/{path}\0" for number in range(len(globs)) for path in PATHS)
    settings = ["-c", "core.excludesFile=", "-c", "core.ignoreCase=false"]
    command = ["git", *settings, "check-ignore", "--no-index", "--stdin", "-z"]
    done = subprocess.run(command, cwd=tmp_path, input=asked, capture_output=True, text=True)
    ignored = set(done.stdout.split("\0"))
    assert len(ignored) > 3000, done.stderr
    wrong = [
        (glob, path)
        for number, glob in enumerate(globs)
        for path in PATHS
        if matches([glob], path) != (f"{number}/{path}" in ignored)
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("globs", "path", "expected"),
    [
        ([], "a.py", True),
        (["!*.md"], "a.py", True),
        (["!*.md"], "a.md", False),
        (["!test_*", "*.py"], "x/test_a.py", False),
        (["*.py", "!test_*"], "x/a.py", True),
        (["src/", "!src/gen/"], "src/gen/a.py", False),
        (["*.py", "!"], "a.py", True),
        (["./src/*.py"], "src/a.py", True),
        (["./a.py"], "src/a.py", False),
        (["caf?.py"], "café.py", True),
    ],
)
def test_negations_apply_last_and_alone_mean_all_the_rest(globs, path, expected):
    assert matches(globs, path) is expected


def test_an_escaped_path_matches_only_itself():
    for name in NAMES:
        assert [other for other in NAMES if matches([escaped(name)], other)] == [name]


def test_patterns_that_would_make_a_regular_expression_backtrack_end():
    assert not matches(["*a" * 400 + "b"], "a" * 900)
    assert not matches(["**/a/" * 190 + "b"], "a/" * 400 + "a")


@pytest.mark.filterwarnings("error")
def test_any_string_is_a_glob():
    random = Random(2)
    globs = ("".join(random.choices("[]!^-\\*?/:a&|~.(", k=8)) for _ in range(5000))
    assert {matches([glob], "a/a") for glob in globs} == {True, False}


def test_a_glob_is_found_by_its_anchor_for_every_path_that_it_matches():
    chance, found = Random(0), 0
    parts = ["a", "b.ts", "c.d.ts", "*", "**", "*.ts", "?", "[ab]", "b.*", "*.d.*", ".", ""]
    for _ in range(5000):
        glob = "/".join(chance.choices(parts, k=chance.randint(1, 3)))
        path = "/".join(chance.choices(parts[:3], k=chance.randint(1, 3)))
        if matches([glob], path):
            found += 1
            assert anchor_of(glob) in anchors_of_path(path), (glob, path)
    assert found > 500
