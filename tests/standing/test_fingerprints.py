"""Which edits change a fingerprint, in each kind of file."""

import random

import pytest

from memsync.standing.fingerprints import key_named, symbols_named, whole_file

PYTHON = "def f(a, b='x'):\n    if a and (b or a):\n        g(a, (1, 2))\n    return a, b\n"
SCRIPT = "const f = x => { return g('a', [1, 2]) + x * 2 }\n"
RUST = "fn f(a: u32) -> u32 {\n    g(a, 1)\n}\n"
GO = "package p\nfunc f(a int) int { return g(a, 1) }\n"
JAVA = "class A {\n int f(int a) { return a + 1; }\n}\n"


def print_of(path, text, name="f"):
    found = symbols_named(path, text.encode(), name) or [key_named(path, text.encode(), name)]
    return found[0].fingerprint


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (
            "a.py",
            PYTHON,
            'def f(\n  a,\n  b="x",\n):\n  """Doc."""\n  # why\n  if (a and (b or a)):\n'
            "    g(\n      a,  # first\n      (1, 2,),\n    )\n  return (a, b)\n",
        ),
        ("a.py", PYTHON, "import os\r\n\r\n" + PYTHON.replace("\n", "\r\n") + "x = 1\r\n"),
        ("a.py", 'f = ("a b "\n  "c")\n', "f = 'a b c'\n"),
        (
            "a.ts",
            SCRIPT,
            '/** Doc. */\nexport const f = (x) => {\n  return (\n g("a", [\n1,\n2,\n]) +\n'
            "(x * 2));\n};\n",
        ),
        ("a.rs", RUST, "/// Doc.\npub(crate) fn f(\n    a: u32,\n) -> u32 { g(a, /* one */ 1) }\n"),
        (
            "a.go",
            GO,
            "package p\n\n// Doc.\nfunc f(a int) int {\n\treturn g(\n\t\ta,\n\t\t1,\n\t)\n}\n",
        ),
        ("A.java", JAVA, "class A {\n  int f(int a)\n  {\n    return a + 1; // why\n  }\n}\n"),
        ("a.yaml", "f:\n  - 'a'\n  - b\ng: 1\n", '# Top\nf:\n- "a"  # why\n- b\ng: 2\n'),
        ("a.ts", "const f = {'a': 1}\n", "const f = {a: 1}\n"),
        ("a.ts", "interface f { a: 1, b: 2 }\n", "interface f {\n  a: 1;\n  b: 2;\n}\n"),
        (
            "a.rs",
            "fn f() { match a { 1 => g(), _ => h() } }",
            "fn f() { match a { 1 => { g() } _ => h(), } }",
        ),
        ("a.go", "package p\nconst f = 1\n", "package p\nconst (\n\tf = 1\n)\n"),
        ("a.json", '{\n "a": {\n  "f": 1\n }\n}', '{"a": {"f": 1}}'),
        ("Dockerfile", "ARG f=1\n", "# Why\nARG f = 1\n"),
        ("a.json", '{\n  "f": [1, 2],\n  "g": 1\n}\n', '{\n "g": 2,\n "f": [\n  1,\n  2\n ]\n}\n'),
    ],
)
def test_layout_comments_and_neighbours_change_nothing(path, before, after):
    assert print_of(path, before) == print_of(path, after)


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("a.py", PYTHON, "'x'", "'x '"),
        ("a.py", PYTHON, "a and (b or a)", "a and b or a"),
        ("a.py", PYTHON, "    return a", "        return a"),
        ("a.py", PYTHON, "(1, 2)", "1, 2"),
        ("a.py", PYTHON, "def f", "@cache\ndef f"),
        ("a.py", "f = 30\n", "30", "5"),
        ("a.py", "f = 'a # b'\n", "# b", "# c"),
        ("a.ts", SCRIPT, "g('a', [1, 2]) + x", "(g('a', [1, 2]) + x)"),
        ("a.ts", SCRIPT, "'a'", "a"),
        ("a.rs", RUST, "-> u32", "-> u64"),
        ("a.go", GO, "a, 1", "a, 2"),
        ("A.java", JAVA, "a + 1", "a - 1"),
        ("a.yaml", "f:\n  - a\ng: 1\n", "- a", "- a\n  - b"),
        ("a.py", "f = ('a',)\n", ",", ""),
        ("a.yaml", 'f: "1 15 * * *"\n', "1 15", "11 5"),
        ("a.conf", "f = 1 15\n", "1 15", "11 5"),
        ("a.toml", 'f = "#1"\n', "#1", "#2"),
    ],
)
def test_a_changed_value_or_body_does(path, text, old, new):
    assert print_of(path, text) != print_of(path, text.replace(old, new))


@pytest.mark.parametrize(
    ("path", "text", "key"),
    [
        (
            "a.yaml",
            "web:\n  needs: [db]\n  size: 1\ndb:\n  size: 15\ncache:\n  size: 2\n",
            "db.size",
        ),
        ("a.ini", "# db\n[web]\nsize = 1\n[db]\nsize = 15\n[cache]\nsize = 2\n", "db.size"),
        (
            "a.py",
            '"""Db."""\nclass A:\n  size = 1\nclass Db:\n  size = 15\nclass B:\n  size = 2\n',
            "Db.size",
        ),
        ("a.ts", "enum Db { a, size = 15 }\n", "Db.size"),
    ],
)
def test_a_nested_key_is_looked_for_only_inside_its_parent(path, text, key):
    assert print_of(path, text, key) != print_of(path, text.replace("15", "16"), key)
    without = text.replace("size: 15", "x: 1").replace("size = 15", "x = 1")
    assert key_named(path, without.encode(), key) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_of_a_file_changes_nothing(encoding):
    text = "def f():\n    return 'Un café, s’il vous plaît'\n"
    assert symbols_named("a.py", text.encode(encoding), "f") == symbols_named(
        "a.py", text.encode(), "f"
    )


def test_any_file_can_be_fingerprinted():
    chance, found = random.Random(1), 0
    bits = [
        "def f",
        "f",
        "(",
        ")",
        ":",
        "\n",
        "  ",
        "'",
        '"',
        ",",
        "=",
        "{",
        "}",
        "#",
        "é",
        "\0",
        "1",
    ]
    for _ in range(300):
        data = "".join(chance.choices(bits, k=40)).encode()
        for path in ("a.py", "a.ts", "a.yaml"):
            assert whole_file(path, data).fingerprint
            found += bool(symbols_named(path, data, "f") or key_named(path, data, "f"))
    assert found


def test_fingerprints_are_stored_so_they_never_change():
    samples = {
        "a.py": PYTHON,
        "a.ts": SCRIPT,
        "a.rs": RUST,
        "a.go": GO,
        "A.java": JAVA,
        "a.yaml": "f: 1\n",
    }
    assert [print_of(path, text) for path, text in samples.items()] == [
        "0c3509f53597815b",
        "aa01e669bbdd6445",
        "a5e64e12c66e25b7",
        "1a461561c00863bb",
        "fc1fd386c07c9f3b",
        "2ab15c1d5e4962bf",
    ]
