"""What the uncommitted changes are for, and what context makes of it."""

import pytest

from tests.kit import git, write

TAX = "def rate(country):\n    return 20\n\n\ndef levy(amount):\n    return amount * rate('de')\n"
FILES = {
    "tax.py": TAX,
    "cart.py": "from tax import levy\n\n\ndef total(amount):\n    return amount + levy(amount)\n",
    "mail.py": "def send_receipt(address):\n    return address\n",
    "test_tax.py": "from tax import rate\n\n\ndef test_rate():\n    assert rate('de') == 20\n",
}
FIX = {"tax.py": TAX.replace("20", "19")}
REFACTOR = {"tax.py": TAX.replace("levy(amount)", "levy(amount, rounded=True)")}
TEST = {"test_tax.py": FILES["test_tax.py"].replace("de'", "fr'")}


@pytest.fixture
def ana(ana):
    write(ana.repo, FILES)
    git(ana.repo, "add", ".")
    git(ana.repo, "commit", "-m", "first")
    return ana


def reasons(ana, task=""):
    return {item.name: item.reason for item in ana.brain.context(task).items}


@pytest.mark.parametrize(
    ("files", "kind", "said"),
    [
        (FIX | TEST, "fix", "changed function rate"),
        (
            {"tax.py": TAX + "\n\ndef refund(x):\n    return -x\n"},
            "feature",
            "added function refund",
        ),
        ({"tax.py": TAX.replace("levy", "duty")}, "refactor", "moved function duty from levy"),
        ({"mail.py": ""}, "refactor", "removed function send_receipt"),
        (REFACTOR, "refactor", "changed function levy and its signature"),
        (TEST, "test", "changed function test_rate"),
    ],
)
def test_the_summary_comes_first_and_then_each_symbol(ana, files, kind, said):
    write(ana.repo, files)
    summary, *rest = ana.brain.run_agents(["intent"])
    assert summary.rule == kind and said in [finding.message for finding in rest]


def test_layout_is_no_change(ana):
    write(ana.repo, {"tax.py": "\ufeff\n" + TAX.replace("    ", "\t").replace("\n", "\r\n")})
    assert not ana.brain.run_agents(["intent"])


def test_context_follows_the_work_as_it_changes_and_forgets_it_when_undone_or_committed(ana):
    gotcha = ana.brain.add("Percentages are whole", kind="gotcha", files=["tax.py"]).entry.text
    clean, elsewhere = reasons(ana), reasons(ana, "send_receipt")
    write(ana.repo, FIX)
    for task in ("", "please finish this"):
        found = reasons(ana, task)
        assert found["rate"].startswith("was changed") and found[gotcha].endswith("like a fix")
    assert reasons(ana, "send_receipt") == elsewhere
    write(ana.repo, REFACTOR)
    assert reasons(ana)["total"] == "uses levy, and the uncommitted changes look like a refactor"
    write(ana.repo, FILES)
    assert reasons(ana) == clean
    write(ana.repo, TEST)
    assert reasons(ana)["rate"].startswith("is used by test_rate")
    git(ana.repo, "commit", "-am", "second")
    assert "uncommitted" not in repr(reasons(ana))
