import itertools
import subprocess

import pytest

pytest.register_assert_rewrite("tests.relay.hosting")

from tests.relay.hosting import Hosted, needed  # noqa: E402


@pytest.fixture(autouse=True)
def no_operator(monkeypatch):
    monkeypatch.delenv("MEMSYNC_RELAY_SECRET", raising=False)


@pytest.fixture
def hosted(tmp_path):
    """hosted(*options) starts a relay, with a data folder of its own unless one is given."""
    started, numbers = [], itertools.count(1)

    def start(*options, data=None, **how):
        started.append(Hosted(data or tmp_path / f"relay-{next(numbers)}", *options, **how))
        return started[-1]

    yield start
    for relay in started:
        relay.kill()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A self-made certificate for 127.0.0.1, and its key."""
    folder = tmp_path_factory.mktemp("tls")
    words = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=relay "
        "-addext subjectAltName=IP:127.0.0.1 -out fullchain.pem -keyout privkey.pem"
    )
    subprocess.run([needed("openssl"), *words.split()], cwd=folder, check=True, capture_output=True)
    return folder / "fullchain.pem", folder / "privkey.pem"
