import random
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from memsync.errors import MemsyncError
from memsync.search import Document, IndexChanges, vectors
from memsync.search.passages import LENGTH, MAX_PASSAGES, passages
from memsync.search.vectors import VectorIndex, nearest
from memsync.system.files import locked


class BagOfWords:
    """Stands in for the model where a test needs thousands of vectors, or counts them."""

    def __init__(self, fingerprint="one"):
        self.fingerprint, self.embedded, self.meanwhile = fingerprint, [], lambda: None

    def embed(self, texts):
        self.embedded += texts
        self.meanwhile()
        return np.array([vector(text) for text in texts])


def vector(text):
    seeds = (zlib.crc32(word.encode()) for word in text.split())
    total = sum(np.random.default_rng(seed).standard_normal(384, np.float32) for seed in seeds)
    return total / np.linalg.norm(total)


class Source:
    def __init__(self, folder, model):
        self.index, self.model, self.documents, self.log = VectorIndex(folder), model, {}, []

    def put(self, name, text, *filters):
        self.documents.pop(name, None)
        if text:
            self.documents[name] = Document(name, "", text, "", filters)
        self.log.append(name)

    def changes(self, cursor):
        names = dict.fromkeys(self.log[int(cursor or 0) :])
        documents = [each for name, each in self.documents.items() if name in names]
        return IndexChanges(str(len(self.log)), cursor is None, documents, names)

    def follow(self, index=None, **how):
        index = index or self.index
        index.catch_up(str(len(self.log)), self.changes, self.model)
        return index.embed(self.model, **how)

    def find(self, text, limit=10, **how):
        return [hit.id for hit in nearest([self.index], vector(text), limit=limit, **how)]


@pytest.fixture
def source(tmp_path):
    return Source(tmp_path / "vectors", BagOfWords())


def test_the_end_of_a_long_text_is_found_by_meaning(model, tmp_path):
    source = Source(tmp_path / "vectors", model)
    source.put("long", "The button is blue. " * 90 + "Passwords are hashed with argon2. " * 20)
    source.put("other", "We deploy to production on Tuesdays.")
    assert source.follow() == 2
    stored, nonsense = model.embed(["protecting login passwords", "asdfgh qwerty"])
    assert [hit.id for hit in nearest([source.index], stored, limit=5)] == ["long"]
    assert nearest([source.index], nonsense, limit=5) == []


def test_passages_are_few_and_short_and_lose_no_word_of_a_text_that_fits():
    chance = random.Random(1)
    for _ in range(300):
        words = [
            "wé锁\ud800\0"[n % 5] * chance.randint(1, 12) for n in range(chance.randint(0, 900))
        ]
        text = chance.choice([" ", "\r\n", ""]).join(words)
        found = passages(Document("", "", text, "", ()))
        assert len(found) <= MAX_PASSAGES and all(len(each) <= LENGTH + 31 for each in found)
        if len(text) < 3000:
            kept = "".join(text.replace("\ud800", "?").replace("\0", "").split())
            assert "".join("".join(found).split()) == kept


def test_a_reader_embeds_the_newest_few_and_leaves_the_rest(source):
    for n in range(10):
        source.put(f"d{n}", f"common word{n}")
    assert source.follow(limit=3) == 3 and source.index.missing() == 7
    assert sorted(source.find("common")) == ["d7", "d8", "d9"]
    assert source.follow(VectorIndex(source.index.folder)) == 7
    assert len(source.find("common")) == len(source.model.embedded) == 10


def test_what_was_embedded_before_an_interruption_stays(source):
    def interrupt(doing, count):
        if count:
            raise KeyboardInterrupt

    for n in range(100):
        source.put(f"d{n}", f"word{n}")
    with pytest.raises(KeyboardInterrupt):
        source.follow(progress=interrupt)
    assert source.follow() == 100 - vectors.BATCH and len(source.model.embedded) == 100


def test_no_text_is_embedded_twice_across_ids_and_resets(source):
    def switch(cursor, *texts):
        documents = [Document(f"{cursor}{n}", "", text, "", ()) for n, text in enumerate(texts)]
        source.index.catch_up(
            cursor, lambda _: IndexChanges(cursor, True, documents, ()), source.model
        )
        source.index.embed(source.model)

    switch("main", "apple", "apple", "pear")
    switch("topic", "plum")
    assert source.find("apple") == []
    switch("back", "pear", "apple")
    assert source.find("apple") == ["back1"]
    assert sorted(source.model.embedded) == ["apple", "pear", "plum"]


def test_vectors_without_a_document_do_not_pile_up(source, monkeypatch):
    monkeypatch.setattr(vectors, "SPARE_VECTORS", 5)
    monkeypatch.setattr(vectors, "TIDY_EVERY", 4)
    source.put("steady", "apple")
    for text in [*(f"word{n}" for n in range(20)), "word18", "word0"]:
        source.put("restless", text)
        source.follow()
    assert source.model.embedded.count("word0") == 2 and source.model.embedded.count("word18") == 1
    assert source.find("apple") == ["steady"]


def test_an_index_kept_up_step_by_step_equals_one_rebuilt(source, tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "MAX_DROPPED", 150)
    chance, words = random.Random(2), [f"w{n}" for n in range(25)]
    writer, rebuilt = VectorIndex(source.index.folder), VectorIndex(tmp_path / "rebuilt")
    for _ in range(12):
        for _ in range(80):
            text = " ".join(chance.sample(words, chance.randint(0, 4)))
            source.put(f"d{chance.randrange(300)}", text, f"kind:{chance.randrange(3)}")
        source.follow(writer)
        rebuilt.clear()
        source.follow(rebuilt)
        for require in ([], [["kind:0", "kind:1"]]):
            query = vector(chance.choice(words))
            hits = nearest([source.index], query, limit=5, require=require)
            assert hits and hits == nearest([rebuilt], query, limit=5, require=require)


def test_filters_and_accept_reach_past_many_closer_documents(source):
    for n in range(1200):
        source.put(f"d{n}", f"common word{n}", "kind:note", f"layer:{n % 2}")
    source.put("rare", "common other words", "kind:rule", "layer:1")
    source.follow()
    assert source.find("common word77", limit=1) == ["d77"]
    assert source.find("common", require=[["kind:rule"], ["layer:0", "layer:1"]]) == ["rare"]
    assert source.find("common", require=[["kind:rule"], ["layer:0"]]) == []
    assert source.find("common", require=[["unknown"]]) == []
    assert source.find("common", accept=lambda name: name == "rare") == ["rare"]


def test_another_model_starts_afresh(source):
    source.put("a", "apple")
    source.follow()
    first, source.model = source.model, BagOfWords("two")
    source.index.catch_up("1", source.changes, source.model)
    assert source.find("apple") == [] and source.index.embed(first) == 0
    assert source.follow() == 1 and source.find("apple") == ["a"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:9000],
        lambda data: b"junk" * 5000,
        lambda data: data[:60] + b"\0\0\0\x63" + data[64:],  # another version
    ],
)
def test_a_damaged_index_is_rebuilt(source, damage):
    source.put("a", "apple")
    source.follow()
    file = source.index.folder / "vectors.db"
    file.write_bytes(damage(file.read_bytes()))
    assert source.follow() == 1 and source.find("apple") == ["a"]


def test_an_index_that_cannot_be_made_is_an_error(tmp_path):
    with pytest.raises(MemsyncError, match="cannot update the vector index"):
        VectorIndex(tmp_path / "deleted store" / "vectors").missing()


def test_readers_go_on_during_embedding_and_what_they_remove_gets_no_vector(source):
    def meanwhile():
        source.put("a", "")
        other = VectorIndex(source.index.folder)
        assert source.follow(other, limit=5) == 0
        other.scrub()

    source.put("a", "apple")
    source.put("b", "pear")
    source.model.meanwhile = meanwhile
    assert source.follow() == 1 and source.find("pear") == ["b"]
    source.model.meanwhile = lambda: None
    source.put("a", "apple")
    assert source.follow() == 1 and source.model.embedded.count("apple") == 2


def test_many_at_once_embed_each_text_once(source):
    for n in range(300):
        source.put(f"d{n}", f"word{n}")
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(source.follow, [VectorIndex(source.index.folder) for _ in range(4)])
    assert sum(counts) == len(source.model.embedded) == 300


def test_whoever_waits_for_another_embedder_shows_how_far_that_one_is(source):
    def report(doing, count):
        shown.append((doing, doing.total, count))
        other.close()

    source.put("d", "word")
    source.follow(limit=0)
    shown, other = [], ExitStack()
    other.enter_context(locked(source.index.folder / "embedding"))
    assert source.follow(progress=report) == 1
    assert shown[0] == ("embedding in another process", 1, 0)


def test_threads_that_share_an_index_while_it_grows_see_all_that_was_saved(source, monkeypatch):
    monkeypatch.setattr(vectors, "MAX_DROPPED", 20)
    saved, finished = [], threading.Event()

    def ask(seed):
        chance, asked = random.Random(seed), 0
        while not finished.is_set() or not asked:
            n = chance.choice([saved[-1], chance.choice(saved)])
            assert source.find(f"word{n}", limit=1, require=[[f"kind:{n % 7}"]]) == [f"d{n}"]
            assert not source.find(f"gone{n}")
            asked += 1

    def grow(n):
        source.put(f"d{n}", f"gone{n}", f"kind:{n % 7}")
        source.follow()
        source.put(f"d{n}", f"word{n}", f"kind:{n % 7}")
        source.follow()
        saved.append(n)

    grow(0)
    with ThreadPoolExecutor(3) as pool:
        readers = pool.map(ask, range(3))
        try:
            for n in range(1, 30):
                grow(n)
        finally:
            finished.set()
        list(readers)
