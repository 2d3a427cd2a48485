import json
import shlex
import shutil

from memsync.upkeep import audit_texts
from memsync.upkeep.audit import audit_with_note
from tests.kit import git, write


def add(ana, text, **fields):
    (ana.repo / fields.get("layer", ".")).mkdir(parents=True, exist_ok=True)
    return ana.brain.add(text, **fields).entry.id


def found(ana):
    return [(flaw.type, flaw.id, *flaw.related) for flaw in ana.brain.audit()]


def follow(ana, command):
    for each in command.split(" && "):
        ana.run(*shlex.split(each)[1:])


def commit(ana):
    git(ana.repo, "add", "-A")
    git(ana.repo, "commit", "-qm", "Change")


def test_a_contradiction_fails_the_check_until_its_command_is_run(ana):
    old = add(ana, "The user's timeout is 30s")
    added = ana.json("add", "The user's timeout is 5s")
    [relation] = added["relations"]
    assert added["similar"] == [old] and relation["suggestion"] == "supersede"
    done = ana.run("audit", "--check", "--json", status=1)
    [flaw] = json.loads(done.stdout)["findings"]
    assert (flaw["type"], flaw["suggestion"]) == ("contradiction", relation["command"])
    assert "compared words only" in done.stderr
    follow(ana, relation["command"])
    assert [(e.id, e.supersedes) for e in ana.brain.list()] == [(added["entry"]["id"], (old,))]
    ana.run("audit", "--check")


def test_add_suggests_nothing_update_or_add(ana):
    def suggested(text):
        added = ana.brain.add(text)
        ana.brain.archive(added.entry.id)
        return [(each.relation, each.suggestion) for each in added.relations]

    add(ana, "Always use Redis")
    add(ana, "Service A listens on port 8080")
    assert suggested("Do not use Redis") == [("contradiction", "supersede")]
    assert suggested("Use Redis.") == [("duplicate", "nothing")]
    assert suggested("Service A listens on port 8080. Ask Kim.") == [("duplicate", "update")]
    assert suggested("Service B listens on port 9090") == [("similar", "add")]
    assert suggested("Use Kafka") == []


def test_entries_that_never_apply_together_do_not_contradict(ana):
    add(ana, "timeout is 1 s", layer="api")
    add(ana, "timeout is 2 s", layer="api-gateway")
    add(ana, "width is 80", files=["*.py"])
    add(ana, "width is 100", files=["*.ts"])
    add(ana, "Use Redis", key="cache")
    add(ana, "Never use Redis", key="cache", layer="api")
    add(ana, "pool is 5", supersedes=add(ana, "pool is 4"))
    add(ana, "The build took 5 minutes", kind="episode")
    add(ana, "The build took 9 minutes", kind="episode")
    add(ana, "limit is 5", title="Billing")
    add(ana, "limit is 6", title="Search")
    ana.brain.disable(add(ana, "Use mocks"), layer="api")
    add(ana, "Never use mocks", layer="api")
    assert found(ana) == []


def test_a_contradiction_in_a_deeper_layer_can_be_made_an_override(ana):
    inner, outer = add(ana, "Never use mocks", layer="api"), add(ana, "Use mocks")
    assert found(ana) == [("contradiction", inner, outer)]
    follow(ana, ana.brain.audit()[0].suggestion)
    assert found(ana) == []


def test_instruction_files_are_held_against_entries(ana):
    write(ana.repo, {"AGENTS.md": "# Style\n\n- Keep commits small\n- Never use default exports\n"})
    clash, repeat = add(ana, "Use default exports"), add(ana, "Always keep commits small")
    flaws = ana.brain.audit()
    assert [(f.type, f.id) for f in flaws] == [("contradiction", clash), ("duplicate", repeat)]
    assert all("AGENTS.md" in flaw.message for flaw in flaws)


def test_a_crowd_is_reported_once_for_bounded_work(ana, monkeypatch):
    texts = [f"The pool holds {n} connections" for n in range(300)]
    texts += [f"Service svc{n} listens on port {8000 + n}" for n in range(300)]
    texts += ["Service svc7 listens on port 1"]
    write(ana.repo, {"rows.jsonl": "".join(json.dumps({"text": t}) + "\n" for t in texts)})
    ana.run("import", "rows.jsonl")
    calls, relate = [], audit_texts.relate
    monkeypatch.setattr(audit_texts, "relate", lambda *given: calls.append(1) or relate(*given))
    assert sorted(len(flaw.related) for flaw in ana.brain.audit()) == [1, 299]
    assert len(calls) < 10 * len(texts)


def test_the_model_finds_what_is_said_in_other_words(ana, model):
    first = add(ana, "Every pull request needs approval from a reviewer before it is merged")
    second = add(ana, "Before merging a pull request, get it reviewed and approved by a teammate")
    add(ana, "The billing service retries failed requests 3 times")
    add(ana, "The payment service retries failed requests 5 times")
    assert found(ana) == [("duplicate", second, first)]
    assert audit_with_note(ana.project)[1] is None


def test_a_renamed_folder_is_traced_before_and_after_the_commit(ana):
    write(ana.repo, {"api/a.py": "a", "api/db/b.py": "b"})
    ids = add(ana, "Use Flask", layer="api"), add(ana, "Use Alembic", layer="api/db")
    commit(ana)
    (ana.repo / "api").rename(ana.repo / "server")
    assert ana.brain.audit()[0].suggestion == "memsync layers move api server"
    commit(ana)
    git(ana.repo, "mv", "server", "back end")
    commit(ana)
    assert found(ana) == [("missing_layer", *ids)]
    follow(ana, ana.brain.audit()[0].suggestion)
    assert found(ana) == []
    git(ana.repo, "checkout", "-q", "HEAD~2")
    assert found(ana) == []


def test_a_folder_left_out_or_on_another_branch_is_not_gone(ana):
    write(ana.repo, {"api/a.py": "a", "web/b.ts": "b"})
    commit(ana)
    git(ana.repo, "checkout", "-qb", "feature")
    write(ana.repo, {"new/c.py": "c"})
    commit(ana)
    ids = [add(ana, f"About {name}", layer=name) for name in ("api", "web", "new")]
    git(ana.repo, "checkout", "-q", "main")
    git(ana.repo, "sparse-checkout", "set", "api")
    assert found(ana) == []
    shutil.rmtree(ana.repo / "api")
    assert found(ana) == [("missing_layer", ids[0])]


def test_only_keys_that_were_meant_to_override_are_idle(ana):
    outer = [add(ana, f"Outer {key}", key=key) for key in ("log", "test", "lint")]
    inner = [add(ana, f"Inner {key} tool", key=key, layer="api") for key in ("log", "test")]
    inner.append(ana.brain.disable("lint", layer="api").id)
    add(ana, "Only a name", key="name", layer="api")
    assert found(ana) == []
    inner.append(add(ana, "Adds to nothing", key="typo", extend=True, layer="api"))
    ana.brain.archive(outer[0])
    ana.brain.edit(outer[1], key="tests")
    ana.brain.archive(outer[2])
    flaws = ana.brain.audit()
    assert [(flaw.type, flaw.id) for flaw in flaws] == [("idle_override", id_) for id_ in inner]
    assert flaws[1].suggestion.endswith("--key tests")
    for flaw in flaws:
        follow(ana, flaw.suggestion)
    assert found(ana) == []


def test_an_open_conflict_is_reported_once(ana, ben):
    ids = {each.brain.add(f"width is {n}", key="w").entry.id for n, each in enumerate((ana, ben))}
    for each in (ben, ana):
        each.brain.sync()
    [(type_, *named)] = found(ana)
    assert (type_, set(named)) == ("conflict", ids)
