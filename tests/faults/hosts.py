"""A relay, a teammate's daemon and a git host, each of which can fail in the same ways.

An event is "up batch", "down batch" or "down ack": records or their receipt, on the move.
"""

import shutil
import subprocess

from tests.faults.crew import skewed
from tests.faults.proxy import Proxy
from tests.kit import BIN, Person, Relay, git, with_variables
from tests.sync.transports.carriers import bare, contents, reachable


class RelayHost:
    name = "relay"

    def __init__(self, folder, founder):
        self.env, self._proxies, self._cuts = {}, {}, {}  # `env` is for those who call on it
        self._server = self._serve(folder, founder)

    def _serve(self, folder, founder):
        server = Relay(folder / "relay")
        self.store, self.log = server.data / founder.brain.status().team, folder / "relay.log"
        return server

    def url(self, name):
        """Everyone has a proxy of their own, which tells whose records are on the move."""
        self._proxies[name] = Proxy(self._server.port, self._tamper)
        return self._proxies[name].url

    def seen(self, names, events):
        return sum(self._proxies[name].seen[event] for name in names for event in events)

    def cut(self, event, share):
        """Break the connection at the next such event, after this share of its bytes."""
        self._cuts[event] = share

    def has_cut(self):
        return not self._cuts

    def _tamper(self, event, frame):
        share = self._cuts.pop(event, None)
        return None if share is None else 1 + int(share * (len(frame) - 1))

    def disconnect(self):
        for proxy in self._proxies.values():
            proxy.port = None

    def connect(self):
        for proxy in self._proxies.values():
            proxy.port = self._server.port

    def stop(self):
        assert self._server.process.poll() is None, f"the {self.name} died by itself"
        self.disconnect()  # another program may be given its port
        self._server.kill()

    def start(self, *, wipe=False, years=0):
        if wipe:
            shutil.rmtree(self._server.data)
        self._server.port = 0
        with with_variables(skewed(years)):
            self._server.start()
        self.connect()

    def held(self):
        return contents(self._server.data)

    def close(self):
        for proxy in self._proxies.values():
            proxy.close()
        self._server.kill()


class PeerHost(RelayHost):
    name = "peer"

    def _serve(self, folder, founder):
        server = _ListeningDaemon(folder, founder)
        self.store, self.log = server.data, server.data / "daemon.log"
        return server


class _ListeningDaemon(Relay):
    """Pat's daemon. If his store is lost, he joins again from the bundle of his first day."""

    def __init__(self, folder, founder):
        self._pat, self._bundle = (
            Person("pat", folder / "home-pat", folder / "pat"),
            folder / "day1",
        )
        git(folder, "init", "-q", self._pat.repo)
        self._pat.join(founder.brain.invite().invite, bundle=founder.repo)
        founder.brain.merge(self._pat.repo)
        founder.brain.bundle(self._bundle)
        super().__init__(self._pat.store)

    def start(self):
        if not self.data.exists():
            self._pat.run("join", "--from", self._bundle)
        self.process = subprocess.Popen(
            [BIN / "memsync", "daemon", "run", "--listen", "127.0.0.1:0"],
            cwd=self._pat.repo,
            env=self._pat.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.port = int(self.process.stdout.readline().rpartition(":")[2])


# Each notes its event, and breaks off if it can take that event's order to do so. The parent of a
# receiving hook is the host's end of the push.
_HOOK = """#!/bin/sh
echo "{event} $MEMSYNC_HOME" >> "{folder}/seen"
if rm "{folder}/cut {event}" 2>/dev/null; then {cut}; exit 1; fi
{otherwise}
"""
_HOOKS = {
    "pre-receive": ("up batch", "kill -9 $PPID", ""),
    "post-receive": ("down ack", "kill -9 $PPID", ""),
    "pack-objects": ("down batch", '"$@" | head -c 100', 'exec "$@"'),
}


class GitHost:
    name = "git"
    store = log = None

    def __init__(self, folder, founder):
        self._folder = folder / "git-host"
        self._link, self._generation = self._folder / "team.git", 0
        (self._folder / "hooks").mkdir(parents=True)
        (self._folder / "seen").touch()
        for name, (event, cut, otherwise) in _HOOKS.items():
            hook = self._folder / "hooks" / name
            text = _HOOK.format(event=event, folder=self._folder, cut=cut, otherwise=otherwise)
            hook.write_text(text)
            hook.chmod(0o755)
        # Only a user's own settings can name the hook that sees downloads.
        self.env = {"GIT_CONFIG_GLOBAL": str(self._folder / "config")}
        hook = self._folder / "hooks" / "pack-objects"
        git(folder, "config", "-f", self._folder / "config", "uploadpack.packObjectsHook", hook)
        self.start(wipe=True)

    def url(self, name):
        return f"git+{self._link}"

    def seen(self, names, events):
        seen = (self._folder / "seen").read_text().splitlines()
        return sum(line.startswith(events) and line.endswith(tuple(names)) for line in seen)

    def cut(self, event, share):
        (self._folder / f"cut {event}").touch()

    def has_cut(self):
        return not any(self._folder.glob("cut *"))

    def disconnect(self):
        self._link.unlink(missing_ok=True)

    def connect(self):
        self._link.symlink_to(self._repository)

    def start(self, *, wipe=False, years=0):
        if wipe:  # a push that is under way ends in the old repository, which nobody reads again
            self._generation += 1
            self._repository = bare(self._folder / f"{self._generation}.git", "--template=")
            (self._repository / "hooks").symlink_to(self._folder / "hooks")
        self.connect()

    def held(self):
        return reachable(self._repository)

    stop = close = disconnect
