import random

import pytest

from memsync.code.manifests import is_manifest, read


def dependencies(path, text):
    manifest = read(path, text)
    return manifest.dependencies if manifest else None


# Each has a runtime dependency on line 3, and after it one that is not needed at run time.
SAMPLES = {
    "package.json": (
        '{"scripts": {"koa": "koa"},\n"dependencies": {\n"koa": "2"},\n'
        '"devDependencies": {"b": "1"}}',
        "koa",
    ),
    "composer.json": (
        '{"require": {\n"php": "8",\n"a/a": "1"},\n"require-dev": {"b/b": ""}}',
        "a/a",
    ),
    "pyproject.toml": (
        "[project]\ndependencies = [ # a-b\n\"A_b[x]>=1; os_name=='nt'\"]\n"
        '[dependency-groups]\ndev = ["b", {include-group = "c"}]',
        "a-b",
    ),
    "poetry/pyproject.toml": (
        '[tool.poetry.dependencies]\npython = "3"\na = "1"\n'
        '[tool.poetry.group.dev.dependencies]\nb = "1"',
        "a",
    ),
    "Pipfile": ('[packages]\n\na = "*"\n[dev-packages]\nb = "*"', "a"),
    "Cargo.toml": (
        '[dependencies]\n\na_b.workspace = true\n[target.unix.dev-dependencies]\nb = "1"',
        "a-b",
    ),
    "Gemfile": ('# gem "c"\n\ngem "a"\ngroup :test do\n  gem "b"\nend', "a"),
    "build.gradle.kts": (
        'dependencies { /*\napi("c:c:1") */\napi("a:a:1")\ntestImplementation("b:b:1")\n}',
        "a:a",
    ),
    "pom.xml": (
        '<project xmlns="x"><dependencies>\n<dependency><groupId>g</groupId>\n'
        "<artifactId>a</artifactId></dependency>\n<dependency><artifactId>b</artifactId>"
        "<scope>test</scope></dependency></dependencies></project>",
        "g:a",
    ),
}
ONE = {
    "requirements/base.txt": ("-r other.txt\n# b\nA==1 --hash=x\nhttps://example.com/c.zip", "a"),
    "go.mod": ("module m\nrequire (\n\ta.io/a/v2 v2.0.0\n\tb.io/b v1 // indirect\n)", "a.io/a"),
    "docker-compose.dev.yml": ("services:\n  db:\n    image: host:5/library/redis:7", "redis"),
}


@pytest.mark.parametrize("path", SAMPLES | ONE)
def test_direct_dependencies_are_read_with_their_lines(path):
    text, name = (SAMPLES | ONE)[path]
    first, *rest = dependencies(path, text)
    assert first[:3] == (name, True, 3)
    assert [each.runtime for each in rest] == ([False] if path in SAMPLES else [])


def test_a_requirements_file_says_by_its_name_that_it_is_for_development():
    for path in ("requirements-dev.txt", "test-requirements.txt", "requirements/lint.in"):
        assert not dependencies(path, "a")[0].runtime
    assert dependencies("devices/requirements.txt", "a")[0].runtime


def test_lock_files_are_not_manifests():
    assert not any(map(is_manifest, ["package-lock.json", "Cargo.lock", "requirements-lock.txt"]))


@pytest.mark.parametrize(
    "path", ["package.json", "pyproject.toml", "compose.yml", "pom.xml", "go.mod"]
)
def test_what_does_not_parse_is_none_rather_than_empty(path):
    assert dependencies(path, "a = " + "[" * 3000 if "toml" in path else "[" * 3000) is None


def test_damaged_manifests_never_raise():
    chance = random.Random(6)
    for path, (text, _) in (SAMPLES | ONE).items():
        for _ in range(150):
            start, end = sorted(chance.choices(range(len(text)), k=2))
            damaged = (
                text[:start] + chance.choice(["", "1", "[]", "{}", "\n", ")", '"']) + text[end:]
            )
            assert all(each.line > 0 for each in dependencies(path, damaged) or ())
