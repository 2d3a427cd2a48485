import random

import pytest

from memsync.search import Document, IndexChanges, TextIndex, search, similar
from memsync.search import index as index_module
from memsync.search import segments as segments_module

TEXTS = {
    "stem": "Retrying the failed deployments",
    "camel": "call getUserById first",
    "snake": "set max_pool_size",
    "kebab": "pass --dry-run",
    "acronym": "the HTTPServer checks URLs",
    "path": "see src/billing/taxRate.ts",
    "prose": "we load config lazily",
    "accent": "Café Straße in Łódź",
    "wide": "ＲＥＤＩＳ ｷｬｯｼｭ",
    "chinese": "数据库连接需要加锁，使用Kafka队列",
    "japanese": "東京のサーバーを再起動する",
    "korean": "데이터베이스를 백업합니다",
    "russian": "Проверка ПАРОЛЯ",
    "greek": "Ο κωδικός",
    "hindi": "हिन्दी दस्तावेज़",
    "thai": "ฐานข้อมูลล่ม",
    "c": "written in C",
    "cpp": "written in C++17",
    "csharp": "written in C#.",
    "auth": "authentication needs OAuth2",
    "stop": "to be or not to be",
}


def document(name, text, title="", labels="", filters=()):
    return Document(name, title, text, labels, filters)


def built(folder, documents):
    index = TextIndex(folder)
    index.catch_up("1", lambda _: IndexChanges("1", True, documents, ()))
    return index


def ids(hits):
    return [hit.id for hit in hits]


@pytest.fixture(scope="module", params=["tail", "segments"])
def build(request, tmp_path_factory):
    def build(documents):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(index_module, "TAIL_ROWS", 10**6 if request.param == "tail" else 0)
            return built(tmp_path_factory.mktemp("index"), documents)

    return build


@pytest.fixture(scope="module")
def corpus(build):
    return [build([document(name, text) for name, text in TEXTS.items()])]


@pytest.mark.parametrize(
    ("name", "queries"),
    [
        ("stem", ["retry", "deployment", "Why did the deployment fail?"]),
        ("camel", ["user", "getUserById", "getuserbyid", "get_user_by_id"]),
        ("snake", ["pool", "maxPoolSize", "MAX_POOL_SIZE", "maxpoolsize"]),
        ("kebab", ["dry run", "dryrun", "--dry-run"]),
        ("acronym", ["http", "server", "httpserver", "url"]),
        ("path", ["billing", "taxrate", "tax", "billing/taxRate.ts"]),
        ("prose", ["loadConfig", "load_config", "config.load()"]),
        ("accent", ["cafe", "CAFE\u0301", "STRASSE", "lodz"]),
        ("wide", ["redis", "キャッシュ"]),
        ("chinese", ["数据库", "连接", "锁", "kafka", "如何用锁"]),
        ("japanese", ["東京", "サーバー", "起動", "京"]),
        ("korean", ["데이터베이스", "백업"]),
        ("russian", ["пароля", "праверка"]),
        ("greek", ["ΚΩΔΙΚΟΣ"]),
        ("hindi", ["हिन्दी"]),
        ("thai", ["ข้อมูล"]),
        ("c", ["c"]),
        ("cpp", ["c++", "C++?"]),
        ("csharp", ["c#"]),
        ("auth", ["oauth", "authentcation", "authenticaton", "uathentication", "authenticatiom"]),
        ("stop", ["to be"]),
    ],
)
def test_a_text_is_found_by_the_ways_people_ask_for_it(corpus, name, queries):
    assert {q: ids(search(corpus, q, limit=5)) for q in queries} == {q: [name] for q in queries}


@pytest.mark.parametrize("query", ["", " ", "*", "\0", "\ud800", "the zebra", "京都", '"(['])
def test_a_query_with_no_known_word_finds_nothing(corpus, query):
    assert search(corpus, query, limit=5) == []


@pytest.mark.parametrize(
    "query",
    [
        '"pool',
        "title:pool",
        "-pool",
        "zebra AND pool",
        "pool*",
        "[pool TO",
        "\0pool\udfff",
        "pool^2",
    ],
)
def test_a_query_is_never_syntax(corpus, query):
    assert ids(search(corpus, query, limit=5)) == ["snake"]


@pytest.mark.parametrize("unit", ["x", "aB", "x-", "A", "-", "漢", "\u0316\u0301", "ﷺ"])
def test_huge_texts_and_queries_are_handled(build, unit):
    text = "needle " + unit * (20_000 if unit.isascii() else 3000)
    indexes = [build([document("a", text)])]
    assert ids(search(indexes, text * 50, limit=5)) == ["a"]
    assert similar(indexes, text) == [("a", 1.0)]


def test_any_characters_find_themselves(build):
    rng = random.Random(1)
    pool = "aB3s_-./+#: \0\n\x1c\x85\u200b\u0301\ud800İßǅ漢ｶﾞ한ก्ि😀⑴：℀"
    texts = [
        "".join(rng.choice([*pool, chr(rng.randrange(0x30000))]) for _ in range(12)) + " x9y"
        for _ in range(100)
    ]
    indexes = [build([document(str(n), text) for n, text in enumerate(texts)])]
    for n, text in enumerate(texts):
        assert str(n) in ids(search(indexes, text, limit=100))
        assert (str(n), 1.0) in similar(indexes, text, limit=100)


def test_a_typo_is_forgiven_only_when_nothing_else_matches(build):
    indexes = [build([document("a", "cache", filters=("x",)), document("b", "cachet deploy")])]
    assert ids(search(indexes, "cache deplyo", limit=5)) == ["a"]
    assert ids(search(indexes, "deplyo", limit=5)) == ["b"]
    assert search(indexes, "cache", limit=5, accept=lambda name: name == "b") == []


def test_titles_labels_rare_words_and_short_texts_weigh_more(build):
    documents = [
        document("a", "cache " + "filler " * 80),
        document("b", "cache filler"),
        document("c", "filler", labels="cache"),
        document("d", "filler", title="cache"),
        document("e", "rare filler"),
    ]
    assert ids(search([build(documents)], "rare cache", limit=9)) == list("edcba")


def test_require_is_an_and_of_ors_over_exact_filters(build):
    odd = "\ud800\0 " + "x" * 70_000
    filters = {"a": ("k:1", "s:1"), "b": ("k:2", "s:1"), "c": ("k:2", odd, ""), "d": (odd + "y",)}
    indexes = [build([document(name, "word", filters=f) for name, f in filters.items()])]

    def found(*require):
        return "".join(ids(search(indexes, "word", limit=9, require=require)))

    assert found(["k:1", "k:2"], ["s:1"]) == "ab"
    assert found([odd]) == found([""]) == "c"
    assert found(["K:1"]) == found([]) == found(["*"]) == ""


def test_accept_is_asked_once_an_id_until_enough_pass(build):
    indexes = [build([document(f"same-prefix-{n:03}", "word") for n in reversed(range(600))])] * 2
    asked = []
    hits = search(indexes, "word", limit=2, accept=lambda n: asked.append(n) or n.endswith("99"))
    assert ids(hits) == ["same-prefix-099", "same-prefix-199"]
    assert asked == [f"same-prefix-{n:03}" for n in range(200)]


def test_an_error_in_accept_is_the_callers_and_leaves_the_index(corpus):
    with pytest.raises(ValueError, match="invalid literal"):
        search(corpus, "pool", limit=1, accept=int)
    assert ids(search(corpus, "pool", limit=1)) == ["snake"]


def test_several_indexes_rank_as_one(build, corpus):
    documents = [document(name, text) for name, text in TEXTS.items()]
    halves = [build(documents[::2]), build(documents[1::2])]
    assert search(halves, "written pool", limit=9) == search(corpus, "written pool", limit=9) != []


def test_similar_compares_texts_and_not_titles(build):
    documents = [
        document("a", "timeout is 30 s", title="one two three four five six"),
        document("b", "the timeout of the other service is long"),
        document("c", "unrelated words here", title="timeout is 5 s"),
    ]
    assert similar([build(documents)], "Timeout is 5 s") == [("a", 0.6)]


def test_similar_judges_long_texts_by_a_sample(build):
    def text(start):
        return " ".join(map(str, range(start, start + 5000)))

    indexes = [build([document("near", text(400)), document("far", text(3500))])]
    assert ids(similar(indexes, text(0))) == ["near"]


@pytest.mark.parametrize("seed", range(4))
def test_an_index_kept_up_step_by_step_equals_one_rebuilt(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    words = ["cache", "deploy", "token", "retryCount", "the", "数据库", "queue"]
    names = [rng.choice(["", "long-shared-prefix"]) + f"{rng.getrandbits(24):x}" for _ in range(90)]
    monkeypatch.setattr(segments_module, "FIRST_PAGE", 4)  # so that pages end inside ties
    live, stepped = {}, TextIndex(tmp_path / "stepped")

    def phrase(*sizes):
        return " ".join(rng.choices(words, k=rng.choice(sizes)))

    for step in range(30):
        removed = rng.sample(names, rng.choice([0, 1, 8]))
        documents = [
            document(name, phrase(1, 1, 2, 30), phrase(0, 0, 1), filters=(rng.choice("xy"),))
            for name in rng.choices(names, k=rng.choice([1, 2, 30]))
        ]
        live = {n: d for n, d in live.items() if n not in removed} | {d.id: d for d in documents}
        monkeypatch.setattr(index_module, "TAIL_ROWS", 12)
        changes = IndexChanges(str(step), False, iter(documents), iter(removed))
        stepped.catch_up(str(step), lambda _, changes=changes: changes)
        # Rebuilt both ways: wholly in tantivy, and wholly in the tail, which is plain Python.
        monkeypatch.setattr(index_module, "TAIL_ROWS", 0 if step % 3 == 0 else 1000)
        rebuilt = built(tmp_path / str(step), rng.sample(list(live.values()), len(live)))
        for query in [phrase(1), phrase(2, 4), phrase(1, 3), "deplyo"]:
            options = {
                "limit": rng.choice([1, 3, 10, 100]),
                "require": rng.choice([(), [["x"]]]),
                "accept": rng.choice([None, lambda name: name[-1] < "6"]),
            }
            assert search([stepped], query, **options) == search([rebuilt], query, **options)
            assert similar([stepped], query) == similar([rebuilt], query)
