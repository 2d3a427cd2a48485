import itertools

import pytest

from tests.trust.devices import Device


@pytest.fixture
def device(tmp_path):
    """device("ben") has no team yet. A second call is another clone on the same machine."""
    numbers = itertools.count()
    return lambda name: Device(tmp_path / f"{name}-{next(numbers)}", name, tmp_path / f"{name}.d")


@pytest.fixture
def founder(device):
    return device("ana").init()


@pytest.fixture
def recruit(device):
    """A newcomer with an invite of their own, whom the admin has heard of."""

    def make(admin, name, role="member"):
        invite = admin.brain.invite(role=role).invite
        newcomer = device(name).join_from(admin, invite)
        newcomer.invite = invite
        admin.brain.merge(newcomer.repo)
        return newcomer

    return make
