"""Layers, search, and instruction files read in place."""

import random
import shutil

import pytest

from memsync import MemsyncError
from tests.kit import git


def applying(brain, path):
    return sorted(entry.text for entry in brain.effective(path).entries)


def found(brain, query, **filters):
    return sorted(hit.text for hit in brain.search(query, **filters).results)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_search_at_a_path_finds_exactly_what_is_effective_there(ana):
    brain = ana.brain
    brain.add("rule root", key="k", kind="rule")
    brain.add("rule api", key="k", layer="api")
    brain.add("rule sql", key="k", layer="api", files=["*.sql", "!old.sql"], private=True)
    brain.add("rule more", key="k", layer="api/db", extend=True)
    brain.disable("k", layer="web")
    write(ana.repo, {"web/AGENTS.md": "rule file"})
    expected = {
        ".": ["rule root"],
        "api-gateway": ["rule root"],
        "api/a.ts": ["rule api"],
        "api/a.sql": ["rule sql"],
        "api/old.sql": ["rule api"],
        "api": ["rule api", "rule sql"],
        "api/db/a.ts": ["rule api", "rule more"],
        "web/src": ["rule file"],
    }
    assert {path: applying(brain, path) for path in expected} == expected
    assert {path: found(brain, "rule", path=path) for path in expected} == expected
    assert len(found(brain, "rule")) == 5
    assert found(brain, "rule", kind="rule") == ["rule file", "rule root"]
    assert found(brain, "rule", kind="rule", path="api") == []


def test_hidden_entries_do_not_use_up_the_limit(ana):
    for number in range(12):
        ana.brain.add(f"cache cache {number}", files=["*.sql"])
    ana.brain.add("a long note that names the cache only once")
    assert len(found(ana.brain, "cache", path="a.py", limit=1)) == 1


def test_chinese_and_japanese_are_found_by_a_word_inside(ana):
    ana.brain.add("部署之前必须运行数据库迁移。")
    write(ana.repo, {"AGENTS.md": "コミットメッセージは日本語で書くこと。"})
    assert found(ana.brain, "数据库") == ["部署之前必须运行数据库迁移。"]
    assert found(ana.brain, "メッセージ") == ["コミットメッセージは日本語で書くこと。"]


def test_a_branch_with_only_the_old_folder_keeps_its_entries_after_a_move(ana):
    brain = ana.brain
    write(ana.repo, {"packages/api/db/a.sql": "", "packages/api-gateway/a": ""})
    git(ana.repo, "add", ".")
    git(ana.repo, "commit", "-m", "one")
    git(ana.repo, "branch", "old")
    brain.add("deep note", layer="packages/api/db")
    brain.add("glob note", files=["packages/api/**/*.sql"])
    neighbour = brain.add("gateway", layer="packages/api-gateway").entry
    git(ana.repo, "mv", "packages/api", "api")
    git(ana.repo, "commit", "-m", "two")
    moved = {(e.layer, e.files) for e in brain.move_layer("packages/api", "api")}
    assert moved == {("api/db", ()), (".", ("api/**/*.sql",))}
    assert brain.show(neighbour.id) == neighbour
    both = ["deep note", "glob note"]
    assert (applying(brain, "api/db/a.sql"), applying(brain, "packages/api/db/a.sql")) == (both, [])
    git(ana.repo, "switch", "old")
    assert applying(brain, "packages/api/db/a.sql") == both
    assert found(brain, "note", path="packages/api/db/a.sql") == both
    assert [hit.layer for hit in brain.search("deep").results] == ["packages/api/db"]


def test_a_key_stays_taken_in_the_old_folder_on_a_branch_from_before_a_move(ana):
    write(ana.repo, {"old/a": ""})
    first = ana.brain.add("Use vitest", key="runner", layer="old").entry
    ana.brain.move_layer("old", "new")
    other = ana.brain.add("Use jest", layer="old").entry
    for taking in (
        lambda: ana.brain.add("Use mocha", key="runner", layer="old"),
        lambda: ana.brain.edit(other.id, key="runner"),
    ):
        with pytest.raises(MemsyncError, match=first.id[:8]) as refusal:
            taking()
        assert refusal.value.code == "key_taken"
    ana.brain.edit(first.id, layer="old")
    ana.brain.add("Use mocha", key="runner", layer="old", supersedes=first.id)
    write(ana.repo, {"new/a": ""})
    ana.brain.add("Use ava", key="runner", layer="new")
    with pytest.raises(MemsyncError, match=r"cannot move entry .*the layer new already has"):
        ana.brain.move_layer("old", "new")


def test_worktrees_share_one_brain_and_each_reads_its_own_files(ana, tmp_path):
    write(ana.repo, {"AGENTS.md": "Install with npm"})
    git(ana.repo, "add", ".")
    git(ana.repo, "commit", "-m", "one")
    git(ana.repo, "worktree", "add", tmp_path / "side")
    write(tmp_path / "side", {"AGENTS.md": "Install with pnpm"})
    side = ana.open(tmp_path / "side")
    side.add("Install once")
    assert side.status() == ana.brain.status() and side.status().entries == 1
    for _ in range(2):
        assert found(ana.brain, "install") == ["Install once", "Install with npm"]
        assert found(side, "install") == ["Install once", "Install with pnpm"]
    assert git(ana.repo, "status", "--porcelain", "--ignored") == ""


def test_a_file_in_place_is_read_only_follows_the_worktree_and_is_never_synced(ana, ben):
    write(ana.repo, {"api/AGENTS.md": "# Errors\n\nRaise typed ones"})
    [entry] = ana.brain.list(scope="repo")
    assert (entry.layer, entry.source, entry.title) == ("api", "api/AGENTS.md", "Errors")
    assert ana.brain.show(entry.id[:8]) == entry and ana.brain.list() == []
    with pytest.raises(MemsyncError, match="read in place"):
        ana.brain.edit(entry.id, text="x")
    assert ana.brain.push().sent == ben.brain.pull().received == 0
    write(ana.repo, {"api/AGENTS.md": "# Errors\n\nReturn them"})
    assert (found(ana.brain, "typed"), found(ana.brain, "return")) == ([], ["Return them"])
    ana.brain.disable(entry.id[:8], layer="api/old")
    assert (applying(ana.brain, "api"), applying(ana.brain, "api/old")) == (["Return them"], [])
    (ana.repo / "api/AGENTS.md").unlink()
    assert found(ana.brain, "return") == []


def test_a_team_entry_with_the_same_text_and_layer_shows_instead_of_the_file(ana):
    write(ana.repo, {"AGENTS.md": "Use pnpm\n", "api/AGENTS.md": "Use pnpm\n"})
    id_ = ana.brain.add("Use pnpm").entry.id

    def shown():
        hits = sorted((hit.layer, hit.scope) for hit in ana.brain.search("pnpm").results)
        assert hits == sorted((e.layer, e.scope) for e in ana.brain.effective("api").entries)
        return hits

    assert shown() == [(".", "team"), ("api", "repo")]
    ana.brain.archive(id_)
    assert shown() == [(".", "repo"), ("api", "repo")]


@pytest.mark.parametrize("seed", range(2))
def test_an_index_kept_step_by_step_equals_one_rebuilt(ana, ben, seed):
    rng = random.Random(seed)
    words = ["retry", "cache", "deploy", "token", "queue", "数据库", "getUserById"]
    for step in range(60):
        who = rng.choice([ana, ana, ben])
        brain, text = who.brain, " ".join(rng.choices(words, k=rng.randint(1, 6)))
        entries = [entry for entry in brain.list(all=True) if not entry.disputed]
        action = rng.choice(["add", "add", "edit", "edit", "archive", "restore", "file", "sync"])
        if action == "add" or not entries:
            brain.add(text, layer=rng.choice([".", "api"]), private=rng.random() < 0.2)
        elif action == "edit":
            brain.edit(rng.choice(entries).id, text=text, tags=rng.choices(words))
        elif action == "file":
            write(who.repo, {rng.choice(["AGENTS.md", "api/CLAUDE.md"]): f"{text} {step}"})
        elif action == "sync":
            ben.brain.sync()
            ana.brain.sync()
        else:
            getattr(brain, action)(rng.choice(entries).id)
        brain.search(text)

    def answers(brain):
        hits = [brain.search(word, limit=5, path=at) for word in words for at in (None, "api")]
        status = brain.status()._replace(tiers=None)  # these very searches promote entries
        return hits, brain.list(all=True), brain.effective("api"), brain.log(), status

    before = answers(ana.brain)
    ana.brain.reindex()
    assert answers(ana.brain) == before and any(each.results for each in before[0])
    for folder in (ana.store / "text-team", ana.checkout.cache):
        shutil.rmtree(folder)
    assert answers(ana.open()) == before


def test_an_entry_is_found_by_its_file_name_and_not_by_the_folders_above(ana):
    brain = ana.brain
    brain.add("Keep it sorted", files=["packages/billing/invoices.py", "docs/guides/**"])
    assert found(brain, "invoices") == found(brain, "guides") == ["Keep it sorted"]
    assert found(brain, "billing", mode="keyword") == found(brain, "docs", mode="keyword") == []
