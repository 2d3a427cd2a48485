import pytest

from memsync.hooks import background
from tests.kit import git
from tests.standing.ledger import FILES, commit


@pytest.fixture(autouse=True)
def no_background_work(monkeypatch):
    monkeypatch.setattr(background, "detach", lambda *_: None)


@pytest.fixture
def shop(ana):
    commit(ana.repo, FILES)
    return ana


@pytest.fixture
def mate(shop, ben):
    """Ben, on the team, with the same code on main."""
    git(ben.repo, "pull", "-q", shop.repo, "main")
    return ben
