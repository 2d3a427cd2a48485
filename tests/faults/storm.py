"""A team at work while things go wrong.

The seed fixes what is written, the order of the faults and their delays. Where in a process each
one lands is up to the scheduler, so a failure may take a few runs of its seed to show again.
"""

import os
import random
import time
from collections import Counter
from contextlib import suppress
from functools import partial

from memsync.daemon.files import DaemonFiles
from tests.faults.crew import ApiWriter, CliWriter, Daemon, Eraser, Syncer
from tests.faults.promises import Promises

PATIENCE = 120
# Years by which each clock is wrong, and what runs besides the writers.
TEAM = {
    "ana": (0, [Daemon, Syncer, Eraser]),
    "ben": (7, [Daemon]),
    "cy": (-9, [Syncer, Eraser]),
}


class Storm:
    def __init__(self, seed, *, only_transfers=False):
        self.seed, self.chance = seed, random.Random(seed)
        self.promises, self.happened = Promises(), Counter()
        self.people, self.jobs, self.host = [], [], None
        # Each returns whether it struck: a process can finish just before its SIGKILL.
        self.faults = {
            "sync killed": partial(self._kill_in_transfer, Syncer, "cy"),
            "daemon killed": partial(self._kill_in_transfer, Daemon, "ana", "ben"),
            "host down": self._take_host_down,
            "host wiped": partial(self._take_host_down, wipe=True),
            "upload cut": partial(self._cut, "up batch"),
            "download cut": partial(self._cut, "down batch"),
            "ack cut": partial(self._cut, "down ack"),
        }
        if not only_transfers:
            self.faults |= {
                "API writer killed": self._kill_api_writer,
                "CLI writer killed": self._kill_cli_writer,
                "replica's compaction killed": self._kill_compacting_replica,
                "host's compaction killed": self._kill_compacting_host,
            }

    def gather(self, person, kind_of_host):
        for name, (years, others) in TEAM.items():
            self.people.append(each := person(name))
            if name == "ana":
                self.host = kind_of_host(each.repo.parent, each.init())
                each.brain.add_remote("origin", self.host.url(name))
                pages = [each.brain.add(f"Page {n}").entry.id for n in range(6)]
                invite = each.brain.invite().invite
            else:
                each.join(invite).brain.remove_remote("origin")
                each.brain.add_remote("origin", self.host.url(name))
            kinds = (ApiWriter, CliWriter, *others)
            self.jobs += [kind(each, years, self.seed, self.promises) for kind in kinds]
        for job in self.jobs:
            job.env |= self.host.env
        for writer in self._jobs(ApiWriter):
            writer.pages = pages
        if not self.host.store:  # a git host
            self.faults.pop("host's compaction killed", None)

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
            self._until(DaemonFiles(job.person.store).is_running)
        for job in self.jobs:  # cleanly, so that a compaction under way is finished
            job.person.run("daemon", "stop")
            job.may_end = True
            job.reap()

    def complaints(self):
        """What the daemons and the host logged that no fault explains."""
        logs = [log for each in self.people for log in each.store.glob("daemon.log*")]
        texts = (log.read_text() for log in (*logs, self.host.log) if log)
        signs = ("Traceback", "unexpected", "damaged", "protocol", "refused_records")
        # git has its own words for a broken connection.
        lines = (line for text in texts for line in text.split("\n") if "git failed on" not in line)
        return [line for line in lines if any(sign in line for sign in signs)]

    def close(self):
        running = [job.process for job in self.jobs if job.process]
        for process in running:
            process.kill()
        for process in running:
            process.wait()
        if self.host:
            self.host.close()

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
        self._await_batch([name], "up batch", "down batch")
        return self._end([job for job in self._jobs(kind) if job.person.name == name])

    def _take_host_down(self, wipe=False):
        self._await_batch(TEAM, "up batch")
        self.host.stop()
        self._work_for(self.chance.uniform(0, 0.5))
        self._start_host(wipe)
        return True

    def _cut(self, event):
        self.host.cut(event, self.chance.random())
        self._until(self.host.has_cut)
        return True

    def _kill_compacting_replica(self):
        """There is no telling which of a teammate's processes it is, so all of them die."""
        stores = {each.store: each for each in self.people}
        spare = self._await_compaction(stores)
        self._end([job for job in self.jobs if job.person is stores[spare.parent]])
        return bool(_spare_files(spare.parent))

    def _kill_compacting_host(self):
        spare = self._await_compaction([self.host.store])
        self.host.stop()
        struck = bool(_spare_files(spare.parent))
        self._start_host()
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

    def _start_host(self, wipe=False):
        self.host.start(wipe=wipe, years=self.chance.choice([-5, 0, 5]))

    def _await_batch(self, names, *events):
        before = self.host.seen(names, events)
        self._until(lambda: self.host.seen(names, events) > before)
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
