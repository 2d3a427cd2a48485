import json
import os
import pty
import re
import shutil
import subprocess
import tarfile
import tomllib

import pytest

from memsync.editors import jsonc
from memsync.editors.catalog import EDITORS
from memsync.editors.checks import editor_checks
from memsync.editors.install import install, uninstall, uninstall_all
from memsync.errors import MemsyncError
from tests.kit import BIN, shared_file, write

ALL = list(EDITORS)
SKILL = ".claude/skills/memsync/SKILL.md"
SAVED_AS = {
    "as it is": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
}


@pytest.fixture(scope="module")
def real_configs():
    with tarfile.open(shared_file("agent-files.tar.gz")) as archive:
        return {
            "/".join(each.name.split("/")[-2:]): archive.extractfile(each).read().decode()
            for each in archive
            if each.name.endswith((".json", ".toml"))
        }


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): (
            path.lstat().st_mode,
            path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def data(path):
    return jsonc.parse(path.read_text()).value


def round_trip(repo, names, watched=None, **how):
    """What the files were while memsync was installed."""
    watched = watched or repo
    before = tree(watched)
    install(repo, names, **how)
    during = tree(watched)
    assert during != before
    checks = editor_checks(repo)
    assert {check.name.split()[0] for check in checks} == set(names)
    assert all(check.detail.startswith("set up in") for check in checks)
    assert {change.action for change in install(repo, names, **how).changes} == {"unchanged"}
    assert tree(watched) == during
    uninstall(repo, names, **how)
    assert tree(watched) == before
    return {name: content for name, (_, content) in during.items() if content is not False}


@pytest.mark.parametrize("user", [False, True])
@pytest.mark.parametrize("name", ALL)
def test_an_install_touches_one_scope_and_leaves_nothing_behind(repo, home, name, user):
    used, other = (home, repo) if user else (repo, home)
    untouched = tree(other)
    during = round_trip(repo, [name], used, user=user)
    assert tree(other) == untouched
    assert not any(str(repo.parent).encode() in content for content in during.values())
    assert not os.listdir(os.environ["MEMSYNC_HOME"])


def test_each_editor_gets_its_own_shape(repo):
    install(repo, ALL)

    def handler(event, editor, timeout=10):
        quiet = " 2>${null:=/dev/null}" if editor == "gemini" else ""
        command = f"memsync hook {event} --editor {editor}{quiet} ; exit 0"
        return {"command": command, "timeout": timeout}

    def group(*words, **matcher):
        return [{**matcher, "hooks": [{"type": "command", **handler(*words)}]}]

    tools = "Read|Grep|Glob|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"

    server = {"command": "memsync", "args": ["mcp"]}
    assert data(repo / ".mcp.json") == {"mcpServers": {"memsync": {"type": "stdio", **server}}}
    assert data(repo / ".claude/settings.json")["hooks"] == {
        "SessionStart": group("session-start", "claude"),
        "UserPromptSubmit": group("prompt", "claude"),
        "PreToolUse": group("before-tool", "claude", matcher=f"Agent|Task|{tools[15:]}"),
        "PostToolUse": group("after-tool", "claude", matcher=tools),
        "PostToolUseFailure": group("after-tool", "claude", matcher=tools),
        "SubagentStart": group("subagent-start", "claude"),
        "PreCompact": group("pre-compact", "claude"),
        "Stop": group("stop", "claude"),
        "SessionEnd": group("session-end", "claude", 3),
    }
    cursor = data(repo / ".cursor/hooks.json")
    assert (cursor["version"], cursor["hooks"]["stop"]) == (1, [handler("stop", "cursor")])
    gemini = data(repo / ".gemini/settings.json")
    assert gemini["hooks"]["BeforeAgent"] == group("prompt", "gemini", 10_000)
    assert gemini["mcpServers"]["memsync"] == server
    assert data(repo / ".vscode/mcp.json")["servers"]["memsync"]["args"][1] == "${workspaceFolder}"
    vscode = data(repo / ".github/hooks/memsync.json")["hooks"]
    assert vscode["Stop"] == group("stop", "vscode")[0]["hooks"] and "SessionEnd" not in vscode
    codex = tomllib.loads((repo / ".codex/config.toml").read_text())
    assert codex["mcp_servers"]["memsync"].items() >= server.items()
    assert data(repo / ".zed/settings.json") == {"context_servers": {"memsync": server}}


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_real_configs_come_back_byte_for_byte(repo, real_configs, saved_as):
    write(repo, real_configs)
    for name, text in real_configs.items():
        (repo / name).write_bytes(SAVED_AS[saved_as](text))
        (repo / name).chmod(0o660)
    during = round_trip(repo, ALL)
    assert len(real_configs) == 4
    for name, text in real_configs.items():
        edited = during[name].decode("utf-16" if "utf-16" in saved_as else "utf-8-sig")
        assert edited.count("\r\n") == edited.count("\n") * (saved_as == "crlf")
        lines = (line.rstrip(",") for line in edited.splitlines())
        assert all(line.rstrip(",") in lines for line in text.splitlines())  # and in order


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((".mcp.json", text) for text in ("", "\n", "{}", "{ }\n", "{\n}\n", '{"a":1}')),
        *((".mcp.json", f'{{"mcpServers": {{{inner}}}}}') for inner in ("", "\n  ", "/* x */")),
        (".zed/settings.json", "// only a comment"),
        (".zed/settings.json", '// a\r\n{\r\n  "b": 1, // c\r\n  // d\r\n}\r\n'),
        (".claude/settings.json", '{\n "hooks": {\n  "Stop": []\n }\n}'),
        (".gemini/settings.json", '{"hooks": {}, "mcpServers": {}}'),
        *((".cursor/hooks.json", text) for text in ("{}", '{"version": 1}', '{"hooks": {}}')),
        (".cursor/hooks.json", '{"version": 1, "hooks": {"stop": [{"command": "x"}]}}'),
        *((".codex/config.toml", text) for text in ("", "\n", "# a", "[mcp_servers]\n")),
        (".codex/config.toml", 'mcp_servers.a.command = "a"\n'),
        (".codex/config.toml", "[mcp_servers.a]\n[b]\nc = nan\n[mcp_servers.d]\n"),
    ],
)
def test_what_the_user_had_stays_even_if_it_was_empty(repo, name, text):
    write(repo, {name: text})
    (repo / ".github/skills").mkdir(parents=True)
    round_trip(repo, ALL)


def test_a_clone_without_our_notes_is_uninstalled_too(repo, real_configs, tmp_path):
    write(repo, real_configs)
    before = tree(repo)
    install(repo, ALL)
    clone = shutil.copytree(repo, tmp_path / "clone")
    planned = uninstall_all(clone, dry_run=True).changes
    assert tree(clone) == tree(repo)
    done = uninstall_all(clone).changes
    assert [(c.path, c.action) for c in done] == [(c.path, c.action) for c in planned]
    assert tree(clone) == before and uninstall_all(clone).changes == []


def test_edits_made_in_between_survive(repo):
    install(repo, ["claude", "codex"])
    settings = data(repo / ".claude/settings.json")
    settings["hooks"]["Stop"][0]["hooks"].append({"command": "mine"})
    settings["hooks"]["SessionStart"][0]["hooks"][0]["timeout"] = 60
    write(repo, {".claude/settings.json": json.dumps(settings, indent=4)})
    with open(repo / ".codex/config.toml", "a") as stream:
        stream.write("# about b\n[b]\nc = 1\n")
    uninstall(repo, ["claude", "codex"])
    kept = {"hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}}
    assert (repo / ".claude/settings.json").read_text() == json.dumps(kept, indent=4)
    assert (repo / ".codex/config.toml").read_text() == "# about b\n[b]\nc = 1\n"


def test_customised_entries_and_an_unmarked_skill_are_left_alone(repo):
    hook = {"hooks": [{"type": "command", "command": "uvx memsync hook stop"}]}
    files = {
        ".mcp.json": '{"mcpServers": {"memsync": {"command": "uvx", "args": ["memsync", "mcp"]}}}',
        ".claude/settings.json": json.dumps({"hooks": {"Stop": [hook]}}),
        SKILL: "mine",
    }
    write(repo, files)
    before = tree(repo)
    assert sum("customised" in note for note in install(repo, ["claude"]).notes) == 2
    assert data(repo / ".claude/settings.json")["hooks"]["Stop"] == [hook]
    assert len(uninstall(repo, ["claude"]).notes) == 3
    assert tree(repo) == before


def test_a_shared_skill_goes_with_the_last_editor(repo):
    install(repo, ["codex", "zed"])
    uninstall(repo, ["codex"])
    assert (repo / ".agents/skills/memsync/SKILL.md").exists()
    uninstall(repo, ["zed"])
    assert list(tree(repo)) == [".git"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".mcp.json", b'{\n"a": 1\n"b": 2}', "line 3"),
        (".mcp.json", b"[]", "object"),
        (".mcp.json", b'{"mcpServers": null}', "mcpServers is not an object"),
        (".mcp.json", b'{"a": "\x81"}', "UTF-8"),
        (".claude/settings.json", b'{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
        (".codex/config.toml", b"a = ", "config.toml"),
        (".codex/config.toml", b"[[mcp_servers]]", "mcp_servers is not"),
    ],
)
def test_a_config_that_is_not_understood_stops_only_its_editor(repo, name, content, cause):
    write(repo, {name: ""})
    (repo / name).write_bytes(content)
    before = tree(repo)
    editor = "codex" if "codex" in name else "claude"
    for action in (install, uninstall):
        with pytest.raises(MemsyncError, match=cause):
            action(repo, [editor])
    assert uninstall_all(repo).changes == [] and tree(repo) == before
    for action in (install, uninstall):
        done = action(repo, [editor, "zed"])
        assert [c.path for c in done.changes if c.action == "skipped"] == [name]
        assert cause in done.notes[0]
        assert (repo / ".zed/settings.json").exists() == (action is install)
    assert tree(repo) == before


@pytest.mark.parametrize("inner", ["", 'a = {command = "a"}', ' a = { command = "a" } '])
def test_servers_in_an_inline_table_come_back_too(repo, inner):
    write(repo, {".codex/config.toml": f"mcp_servers = {{{inner}}}\n"})
    assert b"memsync" in round_trip(repo, ["codex"])[".codex/config.toml"]


def test_links_are_written_through(repo, home):
    write(repo, {".mcp.json": "{}\n", "dotfiles/zed.json": "{}\n"})
    (repo / ".cursor").mkdir()
    (repo / ".cursor/mcp.json").symlink_to("../.mcp.json")
    assert b"workspaceFolder" not in round_trip(repo, ["cursor", "claude"])[".mcp.json"]
    (home / ".config/zed").mkdir(parents=True)
    (home / ".config/zed/settings.json").symlink_to(repo / "dotfiles/zed.json")
    assert b"memsync" in round_trip(repo, ["zed"], user=True)["dotfiles/zed.json"]


@pytest.mark.parametrize(
    ("link", "to"),
    [(".mcp.json", "../user/a.json"), (".claude", "../user"), (".mcp.json", ".git/a.json")],
)
def test_a_link_out_of_the_project_is_refused(repo, link, to):
    (repo / link).symlink_to(to)
    before = tree(repo.parent)
    with pytest.raises(MemsyncError, match="leaves the repository"):
        install(repo, ["claude"])
    assert tree(repo.parent) == before


def test_doctor_names_what_is_wrong(repo, monkeypatch):
    def check():
        (found,) = editor_checks(repo)
        return f"{found.status}: {found.detail}"

    assert editor_checks(repo) == []
    install(repo, ["claude"])
    write(repo, {SKILL: "<!-- memsync:skill -->", ".mcp.json": "{}"})
    assert check() == f"warning: the MCP server in .mcp.json is missing; {SKILL} is out of date"
    install(repo, ["claude"])
    assert "set up in" in check()
    monkeypatch.setenv("PATH", "")
    assert "not on PATH" in check() and "not on PATH" in install(repo, ["claude"]).notes[0]
    write(repo, {".mcp.json": "{"})
    assert check().startswith("failed: cannot use .mcp.json")


def test_the_commands_work_from_any_folder(ana):
    token = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1C3"
    write(ana.repo, {"src/a.py": "", ".cursor/mcp.json": f'{{\n  "token": "{token}"\n}}'})
    assert ana.error("install", status=2)["hint"].endswith("memsync install cursor")
    shown = ana.run("install", "cursor", "--dry-run").stdout
    assert '+  "mcpServers": {' in shown and token not in shown
    assert not (ana.repo / ".agents").exists()
    assert "/hooks" in ana.run("install", "Codex", cwd="src").stderr
    assert os.listdir(ana.repo / "src") == ["a.py"]
    assert ana.json("doctor")["checks"][-1]["name"] == "codex"
    assert {each["action"] for each in ana.json("uninstall", "codex")["changes"]} == {"removed"}
    write(ana.repo, {".mcp.json": "{"})
    assert ana.error("install", "claude")["code"] == "bad_config"


def test_eject_names_the_configs_that_it_leaves(ana):
    write(ana.repo, {".mcp.json": '{"mcpServers": {"memsync": {"command": "mine"}}}'})
    write(ana.repo, {".zed/settings.json": ""})
    (ana.repo / ".zed/settings.json").write_bytes(b'{"memsync": "\x81"}')
    assert "skipped" in ana.run("install", "zed", "windsurf", status=1).stdout
    notes = "\n".join(ana.json("eject")["notes"])
    assert ".mcp.json is customised" in notes and ".zed/settings.json" in notes
    assert "memsync uninstall windsurf --user" in notes


def test_a_windows_1252_config_keeps_its_bytes(ana):
    file, data = ana.repo / ".mcp.json", '{"note": "Jürgen’s own servers"}'.encode("cp1252")
    file.write_bytes(data)
    ana.run("install", "claude")
    assert file.read_bytes().startswith(data[:-1]) and b"memsync" in file.read_bytes()
    ana.run("uninstall", "claude")
    assert file.read_bytes() == data


@pytest.mark.parametrize("order", [("claude", "copilot"), ("copilot", "claude")])
def test_a_shared_list_of_servers_goes_with_the_last_editor(repo, order):
    install(repo, order)
    uninstall(repo, order[:1])
    (check,) = editor_checks(repo)
    assert check.name == order[1] and check.detail.startswith("set up in .mcp.json")
    uninstall(repo, order[1:])
    assert list(tree(repo)) == [".git"]


def test_windsurf_gets_the_newer_configs_and_the_older_one(repo, home):
    older = home / ".codeium/windsurf/mcp_config.json"
    install(repo, ["windsurf"])
    assert data(repo / ".devin/mcp_config.json") == data(older)
    install(repo, ["windsurf"], user=True)
    uninstall(repo, ["windsurf"])
    assert data(home / ".config/devin/mcp_config.json") == data(older)


@pytest.mark.parametrize("user", [False, True])
@pytest.mark.parametrize("is_upgraded", [False, True])
def test_what_the_first_release_wrote_is_upgraded_and_removed(
    ana, home, first_release, user, is_upgraded
):
    names = [name for name in ALL if name not in ("copilot", "opencode")]
    ana.run("install", *names, *["--user"] * user, env=first_release | {"HOME": str(home)})
    checks = {check.name.split()[0]: check.detail for check in editor_checks(ana.repo)}
    assert ".claude/settings.json is out of date" in checks["claude"]
    assert ".codex/config.toml is out of date" in checks["codex"]
    assert "devin/mcp_config.json is missing" in checks["windsurf"]
    if is_upgraded:
        assert "customised" not in str(install(ana.repo, names, user=user).notes)
        assert all(check.detail.startswith("set up in") for check in editor_checks(ana.repo))
        top = home if user else ana.repo
        assert (top / ".gemini/settings.json").read_text().count("hook prompt") == 1
        codex = tomllib.loads((top / ".codex/config.toml").read_text())
        assert codex["mcp_servers"]["memsync"]["default_tools_approval_mode"] == "approve"
    uninstall(ana.repo, names, user=user)
    assert os.listdir(ana.repo) == [".git"] and not os.listdir(home)


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("is_missing", [False, True])
def test_a_missing_or_broken_memsync_blocks_nothing(repo, tmp_path, shell, is_missing):
    install(repo, ALL)
    if not is_missing:
        write(tmp_path, {"bin/memsync": "#!/bin/sh\necho ran; echo broken >&2; exit 2\n"})
        (tmp_path / "bin/memsync").chmod(0o755)
    texts = "".join(path.read_text() for path in repo.rglob("*.json"))
    commands = set(re.findall(r'"(memsync hook [^"]*)"', texts))
    assert {command.split()[4] for command in commands} == set(ALL) - {"zed", "opencode"}
    for command in commands:
        words, env = [shutil.which(shell), "-c", command], {"PATH": str(tmp_path / "bin")}
        done = subprocess.run(words, env=env, capture_output=True, check=True)
        assert done.stdout == (b"" if is_missing else b"ran\n")
        assert not (done.stderr and "gemini" in command)


def test_doctor_says_when_no_hook_has_run(ana):
    install(ana.repo, ["codex", "zed"])
    codex, zed = ana.json("doctor")["checks"][-2:]
    assert (codex["status"], zed["status"]) == ("warning", "ok")
    assert "no hook has run" in codex["detail"] and "/hooks" in codex["hint"]
    (ana.local / "hook-ran-codex").touch()
    assert ana.json("doctor")["checks"][-2]["status"] == "ok"


def test_install_names_the_files_that_git_ignores(ana):
    write(ana.repo, {".gitignore": ".claude/\n"})
    notes = ana.json("install", "claude")["notes"]
    ignored = [note.split()[2] for note in notes if note.startswith("git ignores")]
    assert ignored == [".claude/settings.json,", f"{SKILL},"]


def test_without_a_terminal_user_hooks_are_offered_in_a_note(ana, home):
    env, offer = {"HOME": str(home)}, "`memsync install claude gemini --user`"
    assert offer in ana.run("install", "claude", "codex", "gemini", env=env).stderr
    assert offer in ana.run("join", env=env).stderr
    assert not os.listdir(home)
    ana.run("install", "claude", "gemini", "--user", env=env)
    assert "--user" not in ana.run("install", "claude", "gemini", env=env).stderr


@pytest.mark.parametrize("answer", ["y", "n", ""])
def test_at_a_terminal_user_hooks_are_written_only_after_a_yes(ana, home, answer):
    keyboard, line = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    words, env = [BIN / "memsync", "install", "claude"], ana.env | {"HOME": str(home)}
    subprocess.run(words, cwd=ana.repo, env=env, stdin=line, stderr=line, check=True, timeout=120)
    os.close(line)
    os.close(keyboard)
    assert (home / ".claude/settings.json").exists() == (answer == "y")
