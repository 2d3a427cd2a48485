from tests.hooks.calls import told
from tests.kit import write


def read(person, path, session):
    given = {"tool_name": "Read", "tool_input": {"file_path": str(person.repo / path)}}
    return told(person, "after-tool", session, **given)


def test_before_any_hook_has_run_there_is_nothing_to_count_or_show(ana):
    found = ana.json("stats", "--sessions")
    assert found["hooks_total"] == {"messages": 0, "entries": 0, "tokens": 0}
    assert found["sessions"] == []
    assert "No hook" in ana.run("stats", "--sessions").stdout


def test_it_counts_what_hooks_sent_and_shows_what_each_session_was_told_and_why(ana):
    write(ana.repo, {"api/auth.py": "", "web/AGENTS.md": "# Style\nUse tabs.\n"})
    rule = ana.brain.add("Never force-push", kind="rule").entry.id
    gotcha = ana.brain.add("Tokens expire", kind="gotcha", layer="api", files=["api/auth.py"])
    told(ana, "session-start", "one")
    assert "Tokens expire" in read(ana, "api/auth.py", "one")
    told(ana, "session-start", "two", editor="gemini", folder="web")
    ana.brain.edit(rule, text="Never rebase main")

    found = ana.brain.stats(sessions=True)
    assert found.to_json() == ana.json("stats", "--sessions")
    assert (found.hooks_total.messages, found.hooks_total.entries) == (3, 4)
    assert found.hooks_today == found.hooks_total
    assert found.hooks_total.tokens == sum(each.tokens for each in found.sessions) > 0
    second, first = found.sessions
    assert (second.editor, second.folder, first.editor) == ("gemini", "web", "claude")
    assert {each.headline for each in second.told} == {"Never rebase main", "Style"}
    assert [(each.event, each.id) for each in first.told] == [
        ("session-start", rule),
        ("after-tool", gotcha.entry.id),
    ]
    assert "api/auth.py" in first.told[1].reason
    said = ana.run("stats", "--sessions").stdout
    assert f"{first.told[1].reason}\n    {gotcha.entry.id[:8]}  Tokens expire" in said
    assert "hooks sent 4 entries in 3 messages" in ana.run("stats").stdout
    assert not ana.brain.stats().sessions


def test_an_erased_entry_shows_no_text(ana):
    id_ = ana.brain.add("The zebrafish_cluster answers on quokka_port").entry.id
    assert "answers on" in told(ana, "prompt", prompt="Is zebrafish_cluster on quokka_port?")
    ana.run("erase", id_, "--yes")
    ((each,),) = (session.told for session in ana.brain.stats(sessions=True).sessions)
    assert (each.id, each.headline) == (id_, None)
    said = ana.run("stats", "--sessions").stdout + str(ana.json("stats", "--sessions"))
    assert "erased" in said and "zebrafish" not in said
