import random

import numpy as np
import pytest

from memsync.search.claims import read
from memsync.search.comparison import compare
from memsync.search.matrix import packed
from memsync.search.pairing import close_pairs

CONTRADICTIONS = """
timeout is 30 s | timeout is 5 s
The API timeout is 30s. | The API request timeout is 30 ms
Use X | Never use X
Always use mocks in tests | Don’t use mocks in tests
Enable the query cache in production | Disable the query cache in production
Use Postgres not MySQL | Use MySQL not Postgres
Use Vitest for unit tests, not Jest | Use Jest for unit tests
Prefer composition over inheritance | Prefer inheritance over composition
Amounts are cents, not dollars | Amounts are dollars, not cents
Use Node 18 for builds | Use Node 20 for builds
Service A listens on 8080 | Service A listens on 9090
Use Redis for caching | Use Memcached for caching
We use PostgreSQL as the main database | We use MySQL as the main database
Indent with tabs | Indent with spaces
Retry three times | Retry 5 times
Use moment for dates | Never use moment for dates because it is huge
超时时间是30秒 | 超时时间是5秒
总是使用 pnpm 安装依赖 | 不要使用 pnpm 安装依赖
生产环境启用缓存 | 生产环境禁用缓存
使用 Postgres 而不是 MySQL | 使用 MySQL 而不是 Postgres
タイムアウトは３０秒です | タイムアウトは5秒です
テストでモックを使う | テストでモックを使わないでください
MySQLではなくPostgresを使う | PostgresではなくMySQLを使う
"""
DUPLICATES = """
Retry with jitter | Always retry with jitter.
timeout is 60 s | The timeout is 1 minute
Do not commit secrets | Secrets must never be committed
Run the database migrations before deploying the API | Run db migrations before you deploy the API
Use Postgres, not MySQL | Use Postgres instead of MySQL
Orders are stored in Postgres | Orders are stored in Postgres. Ask Kim for access.
提交前必须运行测试 | 提交前请运行测试。
"""
UNRELATED = """
service A listens on 8080 | service B listens on 9090
service A listens on 8080 | service B listens on 8080
The billing timeout is 30 s | The search timeout is 5 s
Shard 1 is in Europe | Shard 2 is in Europe
Replica 1 listens on 8080 | Replica 2 listens on 9090
Retry 429s with jitter | Retry 503s with jitter
Use mocks for the network | Never use mocks for the network in smoke tests
Never use tabs | Use spaces
Use Redis for caching | Use Memcached for sessions
Use Redis for caching | Use Postgres for caching
Use Redis for caching | Never use Memcached for caching
Use Jest for tests | Use Playwright for tests
Use Jest for tests | You can also use Vitest for tests
Redis runs in Docker | Memcached runs in Docker
Use Postgres 16 | Use MySQL 8
web calls billing | billing calls web
Updated urllib3 to 1.13 | Updated urllib3 to 1.12
We support Python 3.11 | We support Python 3.12
Never use Python 2 | Use Python 3
On Node 18 pass the flag | On Node 20 pass the flag
Billing is in Go. It listens on 8080. | Search is in Rust. It listens on 9090.
Enable the cache in production | Disable the cache in development
服务A监听8080端口 | 服务B监听9090端口
読み込みのタイムアウトは30秒 | 書き込みのタイムアウトは5秒
"""
CASES = [
    (*line.split(" | "), relation)
    for relation, lines in (
        ("contradiction", CONTRADICTIONS),
        ("duplicate", DUPLICATES),
        (None, UNRELATED),
    )
    for line in lines.strip().split("\n")
]


@pytest.mark.parametrize(("one", "other", "relation"), CASES)
def test_two_texts_are_judged_alike_in_either_order(one, other, relation):
    for found in (compare(read(one), read(other)), compare(read(other), read(one))):
        assert (found and found.relation) == relation


def test_no_text_fails_to_be_read_or_contradicts_itself():
    pieces = (
        "not never use , : instead of over 30 s 1.2.3 9,999 A % ² ٣ 不 ではなく 分 ``` - . tabs x"
    )
    chance = random.Random(1)
    for _ in range(2000):
        text = chance.choice(["", " ", "\n"]).join(chance.choices(pieces.split(), k=8))
        found = compare(read(text), read(text))
        assert not found or found.relation == "duplicate"


def test_close_vectors_are_found_among_many():
    chance = np.random.default_rng(1)
    vectors = chance.normal(size=(3000, 384)).astype(np.float32)
    vectors[-50:] = vectors[:50] + 0.5 * vectors[-50:]
    found = close_pairs([packed(each[None]) for each in vectors], 0.75)
    assert {(one, other) for one, other, _ in found} == {(n, 2950 + n) for n in range(50)}
