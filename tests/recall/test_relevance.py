"""Which entries a prompt, a command or an error is about."""

import random
from collections import Counter
from types import SimpleNamespace

import pytest

from memsync.recall.relevance import Failure, Prompt, command_query, names_command
from memsync.search.analysis import terms


def entry(text, *files):
    return SimpleNamespace(
        text=text, files=files, title=None, key=None, tags=(), versions=(), scope="team"
    )


def matched(reader, text, texts):
    """Returns the numbers of the entries that a prompt or an output is about."""
    holders = Counter(term for each in texts for term in set(terms(each)))
    read = reader(text, holders.__getitem__, len(texts))
    found = [n for n, each in enumerate(texts) if read.is_about(entry(each))]
    assert all(set(terms(read.query)) & set(terms(texts[n])) for n in found)
    return found


# A lesson, a request about it, an entry that is full of small talk, and chat.
LANGUAGES = {
    "english": (
        "Database migrations must be reversible.",
        "write a database migration for the orders table",
        "Please explain why a function is here before you continue to change it.",
        ["yes, please continue", "what is this function for and why is it here?"],
    ),
    "japanese": (
        "データベースのマイグレーションは必ずロールバックできるようにしてください。",
        "注文テーブルのデータベースマイグレーションを書いてください",
        "この関数はここで確認してから、変更を続けてください。説明もお願いします。",
        ["はい、続けてください", "この関数は何のためにここにありますか", "変更を確認して説明して"],
    ),
    "chinese": (
        "数据库迁移必须可以回滚。",
        "帮我写一个数据库迁移",
        "修改这个函数之前，请解释为什么它在这里，然后继续。",
        ["好的，请继续", "这个函数是做什么的，为什么在这里？", "谢谢，看起来不错"],
    ),
    "korean": (
        "데이터베이스 마이그레이션은 롤백할 수 있어야 합니다.",
        "주문 테이블의 데이터베이스 마이그레이션을 작성해 주세요",
        "이 함수가 왜 여기에 있는지 설명한 다음 계속 진행해 주세요.",
        ["네, 계속 진행해 주세요", "이 함수는 무엇이고 왜 여기에 있나요?", "감사합니다"],
    ),
    "spanish": (
        "Las migraciones de la base de datos deben ser reversibles.",
        "escribe una migración para la base de datos de pedidos",
        "Esta función está aquí para que el código continúe; explica por qué antes de cambiarla.",
        ["para qué es esta función y por qué está aquí", "sí, continúa por favor", "explica"],
    ),
    "portuguese": (
        "As migrações do banco de dados devem ser reversíveis.",
        "escreva uma migração para o banco de dados de pedidos",
        "Esta função está aqui para que o código possa continuar; explique por que não serve.",
        ["para que serve esta função e por que está aqui?", "sim, pode continuar"],
    ),
    "french": (
        "Les migrations de la base doivent être réversibles.",
        "écris une migration réversible pour les commandes",
        "Cette fonction est ici pour qu'on continue ; explique pourquoi et à quoi elle sert.",
        ["à quoi sert cette fonction et pourquoi est-elle ici ?", "oui, continue s'il te plaît"],
    ),
    "german": (
        "Migrationen der Datenbank müssen umkehrbar sein.",
        "schreib eine Migration für die Datenbank der Bestellungen",
        "Diese Funktion ist hier, damit es weiter geht. Bitte erkläre, warum und wofür.",
        ["wofür ist diese Funktion und warum ist sie hier?", "ja, bitte mach weiter", "weiter"],
    ),
    "russian": (
        "Миграции базы данных должны быть обратимыми.",
        "напиши миграцию для базы заказов",
        "Эта функция здесь нужна, чтобы продолжать; пожалуйста, объясни почему.",
        ["для чего эта функция и почему она здесь?", "да, пожалуйста, продолжай"],
    ),
    "italian": (
        "Le migrazioni del database devono essere reversibili.",
        "scrivi una migrazione per il database degli ordini",
        "Questa funzione è qui perché serve; spiega cosa fa e continua.",
        ["a cosa serve questa funzione e perché è qui?", "sì, continua per favore"],
    ),
    "polish": (
        "Migracje bazy danych muszą być odwracalne.",
        "napisz migrację dla bazy zamówień",
        "Ta funkcja jest tutaj, więc proszę wyjaśnij dlaczego i kontynuuj.",
        ["do czego jest ta funkcja i dlaczego jest tutaj?", "tak, proszę kontynuuj"],
    ),
    "turkish": (
        "Veritabanı göçleri geri alınabilir olmalı.",
        "siparişler için veritabanı göçleri yaz",
        "Bu fonksiyon neden burada, lütfen açıkla ve devam et.",
        ["bu fonksiyon ne için ve neden burada?", "evet, lütfen devam et"],
    ),
    "thai": (
        "การย้ายฐานข้อมูลต้องย้อนกลับได้",
        "ช่วยเขียนการย้ายฐานข้อมูลให้หน่อย",
        "กรุณาอธิบายว่าฟังก์ชันนี้ทำอะไรแล้วทำต่อ",
        ["ใช่ กรุณาทำต่อ", "ฟังก์ชันนี้ทำอะไร"],
    ),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_request_matches_and_chat_does_not_in_any_language(language):
    lesson, request, wordy, chat = LANGUAGES[language]
    assert matched(Prompt, request, [lesson, wordy]) == [0]
    assert [each for each in chat if matched(Prompt, each, [lesson, wordy])] == []


def test_another_languages_small_talk_can_tell_in_english():
    assert matched(Prompt, "why does the worker die on os signals", ["Workers die at night"]) == [0]


def test_one_word_is_enough_only_when_there_is_no_other():
    texts = ["Deploys to staging need the VPN."]
    assert matched(Prompt, "how do I deploy?", texts) == [0]
    assert matched(Prompt, "my laptop is slow on the VPN", texts) == []
    assert Prompt("my laptop is slow on the VPN", lambda term: term == "vpn", 1).query == "vpn"


@pytest.mark.parametrize(
    ("prompt", "known", "is_about"),
    [
        ("Refactor src/auth/factory.ts", entry("Cached.", "src/auth/factory.ts"), True),
        ("tidy factory.ts, please", entry("Cached.", "src/auth/factory.ts"), True),
        ("factory.tsを直して", entry("Cached.", "src/auth/factory.ts"), True),
        ("see /home/a/app/src/auth/factory.ts:12", entry("Cached.", "src/auth/factory.ts"), True),
        ("Refactor src\\auth\\factory.ts", entry("Cached.", "src/auth/**"), True),
        ("Refactor src/cart/factory.ts", entry("Cached.", "src/auth/factory.ts"), False),
        ("is Node.js fast and/or safe", entry("Cached.", "**/*.js"), False),
        ("paint the banner when getUser returns", entry("`db.getUser()` is cached."), True),
        ("paint the banner in ToolManager", entry("`ToolManager` is shared."), True),
        ("paint a banner for my GitHub profile", entry("GitHub limits our calls."), False),
        ("my iPhone battery drains", entry("The iPhone build is signed."), False),
    ],
)
def test_a_name_from_the_code_is_enough(prompt, known, is_about):
    assert Prompt(prompt, lambda term: 1, 10).is_about(known) == is_about


@pytest.mark.parametrize(
    ("text", "command", "is_named"),
    [
        ("`pnpm test` needs Docker.", "pnpm test", True),
        (
            "`pnpm test` needs Docker.",
            "cd web && CI=1 pnpm --filter api run test 2>&1 | tail",
            True,
        ),
        ("`pnpm test` needs Docker.", "bash -lc 'pnpm test'", True),
        ("`pnpm test` needs Docker.", "pnpm install", False),
        ("`pnpm test` needs Docker.", "echo 'pnpm test'", False),
        ("Run make check before a push.", "make check", True),
        ("Run `cargo dev generate-all`.", "cargo dev generate-all", True),
        ("Run `cargo dev generate-all`.", "cargo dev print-ast", False),
        ("`uv run pytest --record` rewrites.", "python -m pytest tests/a.py", True),
        ("Scripts start with `uv run`.", "uv run pytest", False),
        ("Run pyright on one file.", ".venv/bin/pyright src", True),
        ("`terraform apply` needs a lock.", "terraform fmt", False),
        ("`./scripts/release.sh` tags.", "scripts/release.sh 1.2", True),
        ("`sed -i` differs on macOS.", "sed -i s/a/b/ x", True),
        ("`sed -i` differs on macOS.", "sed -n 1,9p x", False),
        ("We keep it in `git`, so cd there.", "cd api; git status", False),
        ("Never `git push --force`.", "git status", False),
        ("Anything", "'\" | ; && = ", False),
    ],
)
def test_an_entry_names_a_command(text, command, is_named):
    assert names_command(entry(text), command) == is_named
    assert not is_named or set(terms(command_query(command))) & set(terms(text))


ERRORS = [
    "A `BlockingError` means that a file was read on the event loop.",
    "If Vite says failed to resolve entry for package, build the workspace first.",
    'On "too many connections", restart the pool.',
    "EADDRINUSE: an old server still runs.",
    "Raise a TypeError when a test has failed to give a package name.",
]


@pytest.mark.parametrize(
    ("output", "numbers"),
    [
        ("blockbuster.BlockingError: Blocking call to read", [0]),
        ("ok\n" * 9000 + '\x1b[31mError\x1b[0m: Failed to resolve entry for package "a"', [1]),
        ("FATAL: sorry, too many connections for role", [2]),
        ("Error: listen EADDRINUSE :::3000\n    at Server.listen (net.js:1)", [3]),
        ("TypeError: name is not a function\n1 test failed in the package", []),
        ("", []),
    ],
    ids=range(6),
)
def test_a_failure_brings_the_entries_that_quote_it(output, numbers):
    assert matched(Failure, output, ERRORS) == numbers


def test_any_text_can_be_read():
    rng = random.Random(3)
    pieces = [
        *" \n`'\"-/.=;(*[\\!\0・ーデ数한ก\u0301İß🙂",
        "-c ",
        "run",
        "pnpm ",
        "a_b",
        "error",
        "que",
    ]
    for _ in range(1000):
        text, other = ("".join(rng.choices(pieces, k=rng.randrange(25))) for _ in "ab")
        known = entry(text + other, other)
        assert Prompt(text, len, 9).is_about(known) in (True, False)
        assert Failure(text, len, 9).is_about(known) in (True, False)
        assert command_query(text) or not names_command(known, text)
