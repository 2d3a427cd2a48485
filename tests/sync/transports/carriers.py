"""The four ways that records travel, behind one interface."""

import shutil
import subprocess
from contextlib import ExitStack

from memsync.log.chains import Log
from memsync.log.store import Store
from tests.daemon.running import foreground
from tests.kit import Relay, git


def bare(path, *options):
    git(path.parent, "init", "-q", "--bare", "-b", "main", *options, path)
    return path


def reachable(host):
    """The bytes of every object that a ref of this repository leads to."""
    names = git(host, "rev-list", "--all", "--objects", "--no-object-names")
    ask = ["git", "-C", host, "cat-file", "--batch"]
    return subprocess.run(ask, input=f"{names}\n".encode(), capture_output=True, check=True).stdout


def contents(folder):
    found = []
    for path in folder.rglob("*"):
        try:
            found += [path.read_bytes()] if path.is_file() else []
        except FileNotFoundError:  # a daemon's draft
            continue
    return b"".join(found)


class Carrier(ExitStack):
    """Set up for the founder's team, and shut when the block ends."""

    def __init__(self, folder, founder, person):
        super().__init__()
        self.place, self.founder, self.person = folder / self.name, founder, person

    def attach(self, who):
        who.brain.add_remote(self.name, self.url)

    def admit(self, name, **invite):
        self.attach(self.founder)
        return self.person(name).join(self.founder.brain.invite(**invite).invite)

    def sync(self, who):
        done = who.brain.sync(self.name)
        return done.sent, done.received, done.conflicts

    def held(self):
        """Everything that is stored there."""
        return contents(self.place)

    def seen(self):
        """What a stranger who runs the carrier gets to see."""
        return self.held()


class ByRelay(Carrier):
    name = "relay"

    def open(self):
        self.relay = Relay(self.place)
        self.callback(self.relay.kill)
        self.url = self.relay.url

    def lose(self):
        self.relay.kill()
        shutil.rmtree(self.place)
        self.relay.start()


class ByPeer(Carrier):
    name = "peer"

    def open(self):
        self.invite = self.founder.brain.invite().invite
        self.owner = self.person("pat").join(self.invite, bundle=self.founder.repo)
        self.founder.brain.merge(self.owner.repo)
        self.founder.brain.bundle(self.place)
        self._listen("127.0.0.1:0")

    def _listen(self, address):
        self.url = self.enter_context(foreground(self.owner, "--listen", address)).url

    def lose(self):
        self.close()
        shutil.rmtree(self.owner.store)
        self.owner = self.person("pat").join(bundle=self.place)
        self._listen(self.url.removeprefix("ws://"))

    def held(self):
        return contents(self.owner.store)

    def seen(self):
        """A peer is a member, who reads the entries; this is the log that it passes on."""
        with Store(self.owner.store).read() as txn:
            return b"".join(raw for _, raw in Log(txn).since(0))


class ByGit(Carrier):
    name = "git"

    def open(self):
        self.url = f"git+{bare(self.place)}"

    def lose(self):
        shutil.rmtree(self.place)
        self.open()

    def held(self):
        return reachable(self.place)


class ByBundle(Carrier):
    """One file that is handed round: each takes in what it holds, and writes it anew."""

    name = "bundle"

    def open(self):
        self.lose()

    def attach(self, who):
        pass

    def admit(self, name, **invite):
        text = self.founder.brain.invite(**invite).invite
        self.sync(self.founder)
        joined = self.person(name).join(text, bundle=self.place)
        self.sync(joined)
        return joined

    def sync(self, who):
        done = who.brain.merge(self.place) if self.place.exists() else None
        before, self.count = self.count, who.brain.bundle(self.place)
        return self.count - before, done.received if done else 0, done.conflicts if done else 0

    def lose(self):
        self.place.unlink(missing_ok=True)
        self.count = 0

    def held(self):
        return self.place.read_bytes()


KINDS = {kind.name: kind for kind in (ByRelay, ByPeer, ByGit, ByBundle)}
