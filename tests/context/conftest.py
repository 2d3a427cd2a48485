import pytest

from tests.context.shop import FILES
from tests.kit import write


@pytest.fixture
def shop(ana):
    write(ana.repo, FILES)
    return ana
