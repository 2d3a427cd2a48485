import base64
import json
import os
import random
import statistics
import subprocess
import sysconfig
from pathlib import Path

import pytest

from memsync.context.tokens import estimate_tokens
from tests.kit import ROOT

# This port ships its vocabularies; tiktoken itself downloads them.
PORT = "js-tiktoken@1.0.21"
COUNT = """
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
const encodings = ["cl100k_base", "o200k_base"].map(require("js-tiktoken").getEncoding);
const count = (text) => Math.max(...encodings.map((each) => each.encode(text, [], []).length));
console.log(JSON.stringify(texts.map(count)));
"""

PASSAGES = {
    "Chinese": """\
支付服务在收到重复的回调时，必须先检查订单的状态，再决定是否更新数据库。上个月我们因为忽略了这一点，
给三十多位顾客重复退了款。重试的间隔应当逐渐加长，并且加入随机的抖动，否则所有客户端会在同一时刻再次
发起请求。部署之前请先在预发布环境运行迁移脚本，确认没有长时间锁表；如果失败，立即回滚并通知值班的同事。
傍晚的雨停了，巷口卖馄饨的老人收起油布伞，炉火映着他布满皱纹的脸，远处隐约传来寺庙的钟声。
""",
    "traditional Chinese": """\
付款服務收到重複的回呼時，必須先檢查訂單的狀態，再決定是否更新資料庫。上個月我們因為忽略了這一點，
替三十多位顧客重複退了款。重試的間隔應當逐漸拉長，並且加入隨機的抖動，否則所有用戶端會在同一時刻再次
發出請求。部署之前請先在測試環境執行遷移腳本，確認沒有長時間鎖住資料表；如果失敗，立即復原並通知同事。
""",
    "Japanese": """\
決済サービスは同じ通知を二度受け取ることがあるので、データベースを更新する前に必ず注文の状態を確認して
ください。先月はこれを見落としたために、三十人以上のお客様へ二重に返金してしまいました。再試行の間隔は
少しずつ長くし、ランダムな揺らぎを加えます。失敗した場合はすぐに元へ戻し、当番の担当者に連絡すること。
障害の記録は翌営業日までに共有し、原因と対策を簡潔にまとめます。
""",
    "Korean": """\
결제 서비스는 같은 알림을 두 번 받을 수 있으므로 데이터베이스를 갱신하기 전에 반드시
주문 상태를 확인해야 합니다. 지난달에는 이것을 놓쳐서 서른 명이 넘는 고객에게 환불을 두
번 했습니다. 재시도 간격은 조금씩 늘리고 무작위 지연을 더합니다. 배포하기 전에 시험
환경에서 마이그레이션을 먼저 실행하고, 실패하면 곧바로 되돌린 뒤 당번 동료에게 알려
주세요. 장애 기록은 다음 근무일까지 공유하고 원인과 대책을 짧게 정리합니다.
""",
    "Russian": """\
Платёжный сервис может получить одно и то же уведомление дважды, поэтому перед записью в базу нужно
проверить состояние заказа. В прошлом месяце мы об этом забыли и дважды вернули деньги тридцати
покупателям. Паузы между повторами должны расти и содержать случайную добавку, иначе все клиенты
придут одновременно. Перед выкладкой запустите миграцию на стенде и убедитесь, что таблицы не
блокируются надолго; при ошибке сразу откатите изменения и предупредите дежурного. Отчёт о сбое
нужно разослать до следующего рабочего дня, кратко описав причину и принятые меры.
""",
}
LINES = {
    "hashes": lambda chance: chance.randbytes(20).hex(),
    "base64": lambda chance: base64.b64encode(chance.randbytes(57)).decode(),
    "numbers": lambda chance: ", ".join(str(chance.randrange(10**n)) for n in range(1, 9)),
    "emoji": lambda chance: "".join(chr(chance.randrange(0x1F300, 0x1F650)) for _ in range(5)),
    "indentation": lambda chance: " " * chance.randrange(80) + "return x",
    "tabs": lambda chance: "\t" * chance.randrange(20) + "end",
}
PACKETS = {
    "this project's code": (ROOT / "memsync", "**/*.py"),
    "the standard library": (Path(sysconfig.get_path("stdlib")), "[a-z]*.py"),
    "English prose": (ROOT / "docs", "*.md"),
}


def packets(folder, glob):
    """Runs of lines from several files each, as a packet holds."""
    chance = random.Random(0)
    files = [file.read_text("utf-8").splitlines(True) for file in sorted(folder.glob(glob))]
    files = [lines for lines in files if len(lines) > 40]

    def run():
        lines = chance.choice(files)
        return "".join(lines[(start := chance.randrange(len(lines) - 30)) : start + 30])

    return ["".join(run() for _ in range(8)) for _ in range(12)]


@pytest.fixture(scope="module")
def ratios(tmp_path_factory):
    """For each kind of text, the estimates over the higher of two real tokenizers' counts."""
    folder, chance = tmp_path_factory.mktemp("tokenizer"), random.Random(0)
    install = ["npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", PORT]
    try:
        subprocess.run([*install, "--prefix", folder], check=True, capture_output=True, timeout=120)
    except (OSError, subprocess.SubprocessError) as error:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"npm could not install {PORT}: {error}")
    kinds = {kind: packets(*where) for kind, where in PACKETS.items()}
    kinds |= {kind: [text] for kind, text in PASSAGES.items()}
    kinds |= {kind: ["".join(f"{LINES[kind](chance)}\n" for _ in range(80))] for kind in LINES}
    asked = json.dumps([text for texts in kinds.values() for text in texts])
    said = subprocess.check_output(["node", "-e", COUNT], input=asked, text=True, cwd=folder)
    real = iter(json.loads(said))
    return {
        kind: [estimate_tokens(text) / next(real) for text in texts]
        for kind, texts in kinds.items()
    }


def test_the_estimate_is_a_ceiling_that_wastes_little_on_code_and_prose(ratios):
    assert {kind: min(found) for kind, found in ratios.items() if min(found) < 1} == {}
    medians = {kind: statistics.median(ratios[kind]) for kind in PACKETS}
    assert max(medians.values()) < 1.17, medians
    assert max(ratios[kind][0] for kind in PASSAGES) < 1.7


def test_lines_never_cost_more_together_than_apart():
    chance = random.Random(0)
    alphabet = "aeTx_ (\t\r\n\n\0-}9é語🙂\ud800"
    for _ in range(2000):
        a, b = ("".join(chance.choices(alphabet, k=chance.randrange(30))) + "\n" for _ in "ab")
        assert (
            estimate_tokens(a) + estimate_tokens(b) - 1
            <= estimate_tokens(a + b)
            <= estimate_tokens(a) + estimate_tokens(b)
        )


@pytest.mark.parametrize("line", ["x = f(1)\n", "\U0001f642" * 200 + "\n", "A1" * 400 + "\n"])
def test_a_long_text_costs_the_sum_of_its_parts(line):
    assert estimate_tokens(line * 3200) == 100 * estimate_tokens(line * 32)


def test_only_nothing_is_free():
    assert estimate_tokens("") == 0
    assert all(estimate_tokens(chr(code)) for code in [*range(0x900), 0xFFFF, 0x10FFFF])
