from contextlib import ExitStack

import pytest

from tests.daemon.running import foreground


@pytest.fixture
def daemon():
    """daemon(ana) runs her daemon until the test ends."""
    with ExitStack() as stack:
        yield lambda *who, **how: stack.enter_context(foreground(*who, **how))
