"""Runs a command where it cannot write, or with little address space.

File modes do not bind root, so each command gets real mounts in a namespace of its own.
"""

import shlex
import subprocess
from functools import cache

import pytest


def read_only(*folders, writable=()):
    """The words to put before a command. With no folders, all is read-only but `writable`."""
    everything = ("/", "/tmp", "/var/tmp", "/dev/shm", "$TMPDIR", "$PWD")
    steps = [f"mount --bind {_quoted(path)} {_quoted(path)}" for path in writable]
    for path in map(_quoted, folders) if folders else (f'"{name}"' for name in everything):
        bind = f"{{ mountpoint -q {path} || mount --rbind {path} {path}; }}"
        steps.append(f"{{ ! [ -d {path} ] || {{ {bind} && mount -o remount,bind,ro {path}; }}; }}")
    return _after(steps)


def full_disk(folder, spare):
    """As `read_only`, with a copy of `folder` in its place, on a disk that has no room left."""
    folder, spare = _quoted(folder), _quoted(spare)
    return _after(
        [
            f"mkdir -p {spare} && mount -t tmpfs -o size=16m,mode=700 tmpfs {spare}",
            f"cp -a --sparse=never {folder}/. {spare}",
            f"! cat /dev/zero > {spare}/filler 2> /dev/null",
            f"mount --bind {spare} {folder}",
        ]
    )


def address_limit(gib):
    return ["sh", "-c", f'ulimit -v {int(gib * 2**20)} && exec "$@"', "sh"]


def _after(steps):
    if not _has_namespaces():
        pytest.skip("`unshare -rm` cannot make a mount namespace here")
    return ["unshare", "-rm", "sh", "-c", " && ".join([*steps, 'cd "$PWD" && exec "$@"']), "sh"]


def _quoted(path):
    return shlex.quote(str(path))


@cache
def _has_namespaces():
    probe = "unshare -rm mount -o remount,bind,ro /"
    return subprocess.run(probe, shell=True, capture_output=True).returncode == 0
