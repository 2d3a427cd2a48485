"""No credential reaches an assistant, whole or in part, by any way out."""

import json

import pytest

from memsync.brain.secrets import masked
from memsync.context.tokens import estimate_tokens
from memsync.mcp.spec import TOOLS
from tests.assistant.test_mirror import ask, folder, turn
from tests.brain.test_secrets import RULES, fill
from tests.hooks.calls import told
from tests.kit import git, write
from tests.mcp.test_tools import call

TOKEN, OTHER = fill("ghp_{alnum:36}", 1), fill("ghp_{alnum:36}", 2)
KEY_LINES = [fill("{base64:64}", seed) for seed in range(40)]
BEGIN, END = (fill(f"-----{word} RSA {{label:1}} KEY-----") for word in ("BEGIN", "END"))
KEY = "\n".join([BEGIN, *KEY_LINES, END])


def assert_safe(text):
    assert TOKEN[:10] not in text and not any(line[:8] in text for line in KEY_LINES), text


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.kind)
def test_masking_twice_changes_nothing_more(rule):
    once = masked(fill(rule.match))
    assert f"[{rule.kind}]" in once and masked(once) == once


@pytest.mark.parametrize(
    "form", ["{}\n", '"{}\\n" +\n', 'b"{}\\n"\n', "// {}\n", " * {}\n", "'{}',\n"]
)
def test_every_line_of_a_private_key_is_masked_with_or_without_its_end(form):
    for lines in (KEY.split("\n"), KEY.split("\n")[:9]):
        assert_safe(masked("".join(map(form.format, lines))))


def test_the_end_of_a_key_is_masked_when_its_start_is_in_another_section(ana):
    text = KEY.replace("\n", "\nProc-Type: 4,ENCRYPTED\n\n", 1)
    write(ana.repo, {"AGENTS.md": f"# Signing\n\n{text}\n"})
    assert len(ana.brain.list(scope="repo")) == 2
    packet = ana.brain.context("signing").text
    assert "[private key]" in packet
    assert_safe(packet)


def test_a_body_is_masked_and_says_so_and_the_budget_holds(ana):
    code = f'def publish():\n    password = "hX7!qz9w"\n    return push("{TOKEN}")\n'
    write(ana.repo, {"release.py": code})
    packet = ana.json("context", "publish")
    assert 'push("[GitHub token]")' in packet["text"] and "are masked" in packet["text"]
    assert "hX7!qz9w" not in packet["text"]
    assert_safe(json.dumps(packet) + call(ana, "context", task="publish"))
    for budget in range(20, 140, 7):
        packet = ana.brain.context("publish", budget=budget)
        assert estimate_tokens(packet.text) == packet.tokens <= budget


def test_code_that_is_cut_short_shows_no_part_of_a_credential(ana):
    key = "".join(f'        "{line}\\n"\n' for line in KEY.split("\n"))
    files = {"sign.py": f"def sign():\n    return (\n{key}    )\n"}
    for number, pad in enumerate(range(70, 420, 15)):
        said = f"{'word ' * (pad // 5)}{TOKEN} more"
        code = f'"""{said}"""\nSIGN = "{said}"\ndef sign{number}():\n    """{said}"""\n'
        files[f"sign_{number}.py"] = code
    write(ana.repo, files)
    opening = ana.brain.context("sign", path="sign.py", budget=700).text
    assert "[private key]" in opening
    assert_safe(opening)
    for budget in (150, 400, 20_000):
        assert_safe(ana.brain.context("sign word", budget=budget).text)
    for name in files:
        assert_safe(ana.brain.context(path=name, budget=300).text)


@pytest.fixture
def careless(ana):
    """Credentials in an instruction file, and in entries at each place where text is cut."""
    write(ana.repo, {".cursorrules": f"Deploy with {TOKEN}.\n"})
    for pad in (55, 140, 180):
        text = f"Deploy {'w' * (pad - 8)} {TOKEN} {'and so on ' * 400}"
        ana.brain.add(text, kind="rule", allow_secret=True)
    text = f"{'Some words. ' * 100}\n{KEY}\n{'More words. ' * 100}"
    ana.brain.add(text, kind="resource", title=f"Deploy {TOKEN}", allow_secret=True)
    return ana


def test_hooks_packets_and_tools_mask_entries_before_they_cut_them(careless):
    ana = careless
    briefing = told(ana, "session-start")
    assert "Deploy with [GitHub token]." in briefing
    said = [briefing, told(ana, "prompt", "other", prompt="deploy"), call(ana, "status")]
    said += [json.dumps(ana.brain.context("deploy", budget=n).to_json()) for n in (400, 8000)]
    said += [call(ana, "memory_search", query=query) for query in ("deploy", KEY_LINES[20])]
    said += [call(ana, "memory_get", id=entry.id) for entry in ana.brain.list()]
    said += [call(ana, "memory_add", text=f"Deploy {'w' * 132} and so on")]
    assert_safe("\n".join(said))


def test_a_new_tool_is_masked_without_doing_anything(ana, monkeypatch):
    monkeypatch.setitem(TOOLS, "new", TOOLS["status"]._replace(run=lambda _: f"Use {TOKEN}"))
    assert call(ana, "new") == "Use [GitHub token]"


def test_the_mirror_and_exported_files_are_masked(careless):
    turn(careless)
    careless.run("export", "--agents-md")
    for file in (folder(careless) / "entries.json", careless.repo / "AGENTS.md"):
        assert "[GitHub token]" in file.read_text()
        assert_safe(file.read_text())
    careless.run("export", "--check")


def test_a_drafted_handoff_holds_no_part_of_a_credential_in_a_commit(ana):
    git(ana.repo, "commit", "--allow-empty", "-m", f"{'word ' * 15}{TOKEN}")
    text = ana.brain.finalize_handoff().text
    assert "word [GitHub token]" in text
    assert_safe(text)


def test_an_assistant_that_writes_masked_text_back_keeps_the_credentials(ana):
    text = f"Staging takes {TOKEN}.\nProduction takes {OTHER}.\n{KEY}\nAsk Ben."
    entry = ana.brain.add(text, allow_secret=True).entry
    seen = call(ana, "memory_get", id=entry.id).split("\n")[1:]
    assert seen[2:] == ["[private key]", "Ask Ben."]
    call(ana, "memory_update", id=entry.id, text="\n".join([seen[1], seen[0], seen[2], "Ask Cy."]))
    ana.brain.approve(ana.brain.proposals()[0].id)
    kept = f"Production takes {OTHER}.\nStaging takes {TOKEN}.\n{KEY}\nAsk Cy."
    assert ana.brain.show(entry.id).text == kept
    refusal = call(ana, "memory_update", id=entry.id, text="Use [GitHub token].", fails=True)
    assert "exactly as it is" in refusal and ana.brain.show(entry.id).text == kept
    turn(ana)
    ask(ana, {"op": "update", "id": entry.id, "text": f"{seen[0]}\nAsk Di."})
    assert (
        ana.brain.approve(turn(ana)["results"][0]["id"]).text == f"Staging takes {TOKEN}.\nAsk Di."
    )
    call(ana, "memory_add", text=f"{seen[0]}\nAsk Ed.", supersedes=entry.id)
    assert [each.text for each in ana.brain.proposals()] == [f"Staging takes {TOKEN}.\nAsk Ed."]


def test_an_assistant_cannot_write_a_shortened_entry_over_the_whole(ana):
    entry = ana.brain.add("Deploy in many steps. " * 400).entry
    seen = call(ana, "memory_search", query="deploy").split("\n")[1]
    assert "shortened" in call(ana, "memory_update", id=entry.id, text=f"{seen} Ask.", fails=True)
    assert ana.brain.show(entry.id).text == entry.text
