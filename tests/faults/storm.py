"""A team at work while things go wrong.

The seed fixes what is written, the order of the faults and their delays. Where in a process each
one lands is up to the scheduler, so a failure may take a few runs of its seed to show again.
"""

import os
import random
import shutil
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest import mock

from memsync.daemon.control import Files
from tests.faults.crew import ApiWriter, CliWriter, Daemon, Eraser, Syncer, skewed
from tests.faults.promises import Promises
from tests.faults.proxy import Proxy

PATIENCE = 120
# Years by which each clock is wrong, and what runs besides the writers.
TEAM = {
    "ana": (0, [Daemon, Syncer, Eraser]),
    "ben": (7, [Daemon]),
    "cy": (-9, [Syncer, Eraser]),
}


class Storm:
    def __init__(self, seed, relay):
        self.seed, self.chance, self.relay = seed, random.Random(seed), relay
        self.promises, self.happened = Promises(), Counter()
        self.people, self.proxies, self.jobs = [], {}, []
        self._cuts = {}
        # Each returns whether it struck: a process can finish just before its SIGKILL.
        self.faults = {
            "API writer killed": self._kill_api_writer,
            "CLI writer killed": self._kill_cli_writer,
            "sync killed": partial(self._kill_in_transfer, Syncer, "cy"),
            "daemon killed": partial(self._kill_in_transfer, Daemon, "ana", "ben"),
            "relay killed": self._kill_relay,
            "relay wiped": partial(self._kill_relay, wipe=True),
            "upload cut": partial(self._cut, "up batch"),
            "download cut": partial(self._cut, "down batch"),
            "ack cut": partial(self._cut, "down ack"),
            "replica's compaction killed": self._kill_compacting_replica,
            "relay's compaction killed": self._kill_compacting_relay,
        }

    def gather(self, person):
        """Everyone has a proxy of their own, which tells whose records are on the move."""
        for name, (years, others) in TEAM.items():
            self.people.append(each := person(name))
            self.proxies[name] = Proxy(self.relay.port, self._tamper)
            if name == "ana":
                each.init().brain.add_remote("origin", self.proxies[name].url)
                pages = [each.brain.add(f"Page {n}").entry.id for n in range(6)]
                invite = each.brain.invite().invite
            else:
                each.join(invite).brain.remove_remote("origin")
                each.brain.add_remote("origin", self.proxies[name].url)
            kinds = (ApiWriter, CliWriter, *others)
            self.jobs += [kind(each, years, self.seed, self.promises) for kind in kinds]
        for writer in self._jobs(ApiWriter):
            writer.pages = pages

    def rage(self, seconds):
        """Rounds of every fault, each tried until it strikes, for at least this long."""
        end = time.monotonic() + seconds
        while not self.happened or time.monotonic() < end:
            for name in self.chance.sample(list(self.faults), len(self.faults)):
                self._work_for(self.chance.uniform(0, 0.4))
                deadline = time.monotonic() + PATIENCE
                while not self.faults[name]():
                    assert time.monotonic() < deadline, f"never happened: {name}"
                self.happened[name] += 1

    def settle(self):
        """Those who have a daemon get no help: it has to bring them level."""
        self._until(lambda: self.promises.erased)
        self._end([job for job in self.jobs if type(job) is not Daemon])
        self.jobs = self._jobs(Daemon)
        by_hand = [each for each in self.people if Daemon not in TEAM[each.name][1]]

        def is_level():
            self._work_for(0.2)
            for each in by_hand:
                each.brain.sync()
            found = [each.brain.status() for each in self.people]
            return len({s.digest for s in found}) == 1 and not any(s.unpushed for s in found)

        self._until(is_level)
        for job in self.jobs:
            self._until(Files(job.person.store).is_running)
        for job in self.jobs:  # cleanly, so that a compaction under way is finished
            job.person.run("daemon", "stop")
            job.may_end = True
            job.reap()

    def complaints(self):
        """What the daemons and the relay logged that no fault explains."""
        logs = [log for each in self.people for log in each.store.glob("daemon.log*")]
        texts = (log.read_text() for log in (*logs, Path(f"{self.relay.data}.log")))
        signs = ("Traceback", "unexpected", "damaged", "protocol", "refused_records")
        return [
            line for text in texts for line in text.split("\n") if any(s in line for s in signs)
        ]

    def close(self):
        running = [job.process for job in self.jobs if job.process]
        for process in running:
            process.kill()
        for process in running:
            process.wait()
        for proxy in self.proxies.values():
            proxy.close()

    def _kill_api_writer(self):
        job = self.chance.choice(self._jobs(ApiWriter))
        self._until(job.has_spoken)
        self._work_for(self.chance.uniform(0, 0.1))
        return self._end([job])

    def _kill_cli_writer(self):
        job = self.chance.choice(self._jobs(CliWriter))
        share = self.chance.uniform(0.6, 1)  # before that, it is still importing
        self._until(lambda: job.process and time.monotonic() > job.started + share * job.took)
        return self._end([job])

    def _kill_in_transfer(self, kind, *names):
        name = self.chance.choice(names)
        self._await_batch([self.proxies[name]], "up batch", "down batch")
        return self._end([job for job in self._jobs(kind) if job.person.name == name])

    def _kill_relay(self, wipe=False):
        self._await_batch(self.proxies.values(), "up batch")
        self._stop_relay()
        if wipe:
            shutil.rmtree(self.relay.data)
        self._start_relay()
        return True

    def _cut(self, event):
        self._cuts[event] = self.chance.random()
        self._until(lambda: not self._cuts)
        return True

    def _tamper(self, event, frame):
        share = self._cuts.pop(event, None)
        return None if share is None else 1 + int(share * (len(frame) - 1))

    def _kill_compacting_replica(self):
        """There is no telling which of a teammate's processes it is, so all of them die."""
        stores = {each.store: each for each in self.people}
        spare = self._await_compaction(stores)
        self._end([job for job in self.jobs if job.person is stores[spare.parent]])
        return bool(_spare_files(spare.parent))

    def _kill_compacting_relay(self):
        spare = self._await_compaction([self.relay.data / self.people[0].brain.status().team])
        self._stop_relay()
        struck = bool(_spare_files(spare.parent))
        self._start_relay()
        return struck

    def _await_compaction(self, stores):
        def spares():
            return {path for store in stores for path in _spare_files(store)}

        left_by_earlier_kills = spares()
        for eraser in self._jobs(Eraser):
            eraser.due = 0
        spare = min(self._until(lambda: spares() - left_by_earlier_kills))
        time.sleep(self.chance.choice([0, 0, 0, 0.003]))
        return spare

    def _stop_relay(self):
        assert self.relay.process.poll() is None, "the relay died by itself"
        for proxy in self.proxies.values():
            proxy.port = None  # another program may be given it
        self.relay.kill()

    def _start_relay(self):
        self.relay.port = 0
        with mock.patch.dict(os.environ, skewed(self.chance.choice([-5, 0, 5]))):
            self.relay.start()
        for proxy in self.proxies.values():
            proxy.port = self.relay.port

    def _await_batch(self, proxies, *events):
        def count():
            return sum(proxy.seen[event] for proxy in proxies for event in events)

        before = count()
        self._until(lambda: count() > before)
        time.sleep(self.chance.uniform(0, 0.01))

    def _jobs(self, kind):
        return [job for job in self.jobs if type(job) is kind]

    def _end(self, jobs):
        for job in jobs:
            job.kill()
        return sum(job.reap() for job in jobs) > 0

    def _work_for(self, seconds):
        end = time.monotonic() + seconds
        self._until(lambda: time.monotonic() > end)

    def _until(self, is_so):
        deadline = time.monotonic() + PATIENCE
        while not (found := is_so()):
            assert time.monotonic() < deadline, f"stuck, after {dict(self.happened)}"
            for job in self.jobs:
                job.tend()
            time.sleep(0.002)
        return found


def _spare_files(store):
    """What only a compaction has: a draft, or a data file beside the one that it replaces."""
    with suppress(FileNotFoundError):
        names = [name for name in os.listdir(store) if "log-" in name and "lock" not in name]
        return [store / name for name in names if len(names) > 1]
    return []
