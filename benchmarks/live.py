"""The relay beside two Yjs servers, and the daemon at work and at rest. It reads Linux's /proc."""

import asyncio
import os
import resource
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles
from unittest import mock

import memsync
from benchmarks import peers
from benchmarks.fanout import CLIENTS, Memsync, Yjs, crowd
from benchmarks.rig import Prose, User, prepare, relay, report

LOADS = {"one writer": [0] * 2000, "all writing": list(range(CLIENTS)) * 40}


def resident(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def cpu_seconds(pid):
    """By Linux's clock for that process, as /proc counts only in steps of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)


def disk_flush(folder):
    times = []
    with open(folder / "flush", "wb", buffering=0) as file:
        for _ in range(101):
            began = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - began)
    return median(times)


async def drive(protocols):
    """The servers take turns in short bouts, so that a noisy moment falls on all of them."""
    async with AsyncExitStack() as stack:
        crowds = {
            name: await stack.enter_async_context(crowd(protocol, Prose(2)))
            for name, protocol in protocols.items()
        }
        runs = {name: defaultdict(list) for name in crowds}
        for _ in range(40):
            for name, clients in crowds.items():
                runs[name]["latency"].append(await clients.latency(5))
        for load, writers in [*LOADS.items()] * 3:
            for name, clients in crowds.items():
                runs[name][load].append(await clients.throughput(writers))
    return {name: {k: median(each) for k, each in run.items()} for name, run in runs.items()}


def fan_out(folder, url):
    servers = {"pycrdt-websocket": peers.pycrdt_websocket(), "Node": peers.y_websocket_server()}
    with ExitStack() as stack:
        protocols = {name: Yjs(stack.enter_context(each)) for name, each in servers.items() if each}
        protocols["ours"] = Memsync(url, folder / "crowd")
        protocols["eager"] = Memsync(url, folder / "eager", ack_delay=0)
        theirs = asyncio.run(drive(protocols))
    ours, eager = theirs.pop("ours"), theirs.pop("eager")
    for load in LOADS:
        for (name, figures), least in zip(theirs.items(), (3, 1), strict=False):
            times = ours[load] / figures[load]
            figure = f"{times:.1f}x ({ours[load]:,.0f} / {figures[load]:,.0f} a second)"
            report(f"deliveries, {load} / {name}", figure, f"at least {least}x", times >= least)
    flush = disk_flush(folder)
    for name, figures in theirs.items():
        report(f"median latency, {name}", f"{figures['latency'] * 1000:.1f} ms")
    report("one disk flush", f"{flush * 1000:.1f} ms")
    most = theirs["pycrdt-websocket"]["latency"] + flush
    figure, target = f"{ours['latency'] * 1000:.1f} ms", f"at most {most * 1000:.1f}"
    report("median latency, memsync", figure, target, ours["latency"] <= most)
    report("  with clients that ack at once", f"{eager['latency'] * 1000:.1f} ms")


async def idle_connections(protocol, pid):
    async with AsyncExitStack() as stack:
        for client in range(1000):
            await protocol.enter(stack, client)
        await asyncio.sleep(2)
        size = resident(pid)
    report("relay with 1,000 idle connections", f"{size:.0f} MB", "under 200 MB", size < 200)


@contextmanager
def daemon(user):
    pid = user.ask("daemon", "start")["pid"]
    try:
        while user.ask("daemon", "status")["remotes"][0]["state"] != "live":
            time.sleep(0.1)
        with mock.patch.dict(os.environ, user.env):
            brain = memsync.open(user.repo)
        yield brain, pid
    finally:
        user.ask("daemon", "stop")


def daemons(folder, url):
    ana, ben, prose = User(folder, "ana"), User(folder, "ben"), Prose(3)
    prose.write_rows(folder / "rows.jsonl", 10_000)
    ana.ask("init", "--name", "ana")
    ana.ask("import", folder / "rows.jsonl")
    ana.ask("remote", "add", "origin", url)
    ben.ask("join", ana.ask("invite")["invite"], "--name", "ben")
    with daemon(ana) as (writer, _), daemon(ben) as (reader, pid):
        time.sleep(5)  # they index what they joined with
        waits = []
        for number in range(200):
            entry = writer.add(f"{prose.entry()} probe{number}").entry
            began = time.perf_counter()
            while entry.id not in (hit.id for hit in reader.search(f"probe{number}").results):
                assert time.perf_counter() - began < 30
                time.sleep(0.002)
            waits.append((time.perf_counter() - began) * 1000)
            time.sleep(0.05)
        p95 = quantiles(waits, n=20)[-1]
        figure = f"{p95:.0f} ms (median {median(waits):.0f})"
        report("commit to searchable elsewhere, p95", figure, "under 100 ms", p95 < 100)
        time.sleep(2)
        before = cpu_seconds(pid)
        time.sleep(30)
        share, size = (cpu_seconds(pid) - before) / 30, resident(pid)
        report("idle daemon, 10,000 entries", f"{size:.0f} MB", "under 80 MB", size < 80)
        report("idle daemon's CPU over 30 s", f"{share:.2%}")


def main():
    prepare()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    with tempfile.TemporaryDirectory() as name, relay(folder := Path(name)) as (url, process):
        asyncio.run(idle_connections(Memsync(url, folder / "idlers"), process.pid))
        fan_out(folder, url)
        daemons(folder, url)


if __name__ == "__main__":
    main()
