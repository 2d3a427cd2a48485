import os
import subprocess
from pathlib import Path

import pytest

from memsync.instructions.import_paths import read_paths


class Checkout:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.unlink(missing_ok=True)
                path.symlink_to(content)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def git(self, *arguments):
        identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
        command = ["git", "-C", self.root, *identity, *arguments]
        subprocess.run(command, check=True, capture_output=True)
        return self

    def read(self, *names):
        return read_paths(self.root, [self.root / name for name in names] or None)

    def texts(self, *names):
        return [section.text for section in self.read(*names).sections]

    def reasons(self, *names):
        return dict(self.read(*names).skipped)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A folder to fill, out of reach of the developer's own git settings."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home/.config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (tmp_path / "repo").mkdir()
    return Checkout(tmp_path / "repo")
