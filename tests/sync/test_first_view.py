"""A new replica's view, built by a second process during the transfer."""

import os
import subprocess
import sys
import time
from multiprocessing import get_context

import pytest

from memsync.brain import catchup
from memsync.brain.view import View
from memsync.log.chains import Log
from memsync.team import first_view
from tests.daemon.running import foreground
from tests.kit import until
from tests.log.forging import agree, raws, replica, texts
from tests.sync.transports.carriers import contents


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(first_view, "WORTH_A_PROCESS", 30)
    monkeypatch.setattr(first_view, "_IS_POSSIBLE", True)


@pytest.fixture
def news(ana, ben):
    """What Ana has and Ben lacks."""
    for n in range(40):
        ana.brain.add(f"note {n}")
    return raws(ana)


def is_current(person):
    with replica(person).store.read() as txn:
        return View(Log(txn)).is_current


def test_the_view_is_whole_when_the_transfer_ends_and_no_file_is_left(ana, ben, news):
    ours, files = replica(ben), len(os.listdir(ben.store))
    with first_view.built_alongside(ours.store) as arrived:
        for count, raw in enumerate(news):
            ours.receive([raw])
            arrived(count)
    assert len(os.listdir(ben.store)) == files
    assert is_current(ben) and agree(ana, ben)


@pytest.mark.parametrize("by_bundle", [False, True])
def test_a_join_shows_conflicts_and_leaves_out_what_was_erased(
    ana, ben, person, news, monkeypatch, by_bundle
):
    disputed, erased = (ana.brain.add(text).entry.id for text in ("disputed", "hunter2"))
    ana.brain.sync(), ben.brain.sync()
    ana.brain.edit(disputed, text="ours"), ben.brain.edit(disputed, text="theirs")
    ben.brain.sync(), ana.brain.sync()
    ana.brain.erase(erased)
    invite, taken = ana.brain.invite().invite, []
    with monkeypatch.context() as patch:
        read = catchup.read_revision
        patch.setattr(catchup, "read_revision", lambda *given: taken.append(1) or read(*given))
        cho = person("cho").join(invite, bundle=ana.repo if by_bundle else None)
    assert not taken, "this process built the view"
    assert agree(ana, cho) and cho.brain.status().conflicts == 1
    assert [hit.text for hit in cho.brain.search("17").results] == ["note 17"]
    assert "hunter2" not in texts(cho)


def test_a_transfer_that_is_cut_short_leaves_the_view_to_the_next_reader(ana, ben, news):
    ours = replica(ben)
    with pytest.raises(ConnectionError), first_view.built_alongside(ours.store) as arrived:
        arrived(ours.receive(news).changes)
        raise ConnectionError
    assert not is_current(ben) and agree(ana, ben)


@pytest.mark.parametrize("program", ["/usr/bin/false", "/no/such/python"])
def test_a_second_process_that_fails_costs_only_time(ana, ben, news, monkeypatch, program):
    ana.brain.push()
    monkeypatch.setattr(sys, "executable", program)
    assert ben.brain.pull().received == 40 and agree(ana, ben)


def test_what_is_written_erased_or_voided_during_the_transfer_holds_afterwards(ana, ben, person):
    cho = person("cho").join(ana.brain.invite().invite)
    cho.brain.add("voided")
    own = ben.brain.add("hunter3", private=True).entry.id
    secret = ana.brain.add("hunter2").entry.id
    ours = replica(ben)
    with first_view.built_alongside(ours.store) as arrived:
        ours.receive(raws(ana) + raws(cho))
        arrived(30)
        ben.brain.add("shared meanwhile"), ben.brain.add("private meanwhile", private=True)
        assert ben.brain.search("hunter2").results and ben.brain.search("voided").results
        ben.brain.erase(own)  # which moves the store to another file
        ana.brain.erase(secret), ana.brain.remove_member("cho")
        ours.receive(raws(ana))
    assert is_current(ben)
    assert {entry.text for entry in ben.brain.list()} == {"shared meanwhile", "private meanwhile"}
    assert len(ben.brain.search("meanwhile").results) == 2
    assert not ben.brain.search("hunter2 voided", mode="keyword").results
    ben.brain.pull()
    assert b"hunter" not in contents(ben.store)


def test_a_daemon_follows_the_store_to_its_new_file(ana, ben, news):
    ours = replica(ben)
    with foreground(ben):
        with first_view.built_alongside(ours.store) as arrived:
            arrived(ours.receive(news).changes)
        ben.brain.add("afterwards")
        until(lambda: ana.brain.pull() and "afterwards" in texts(ana))
    assert agree(ana, ben)


@pytest.mark.parametrize("failure", [ConnectionError, KeyboardInterrupt])
def test_a_transfer_that_fails_ends_a_busy_second_process(ben, tmp_path, monkeypatch, failure):
    busy, pid, finished = (tmp_path / name for name in ("busy", "pid", "finished"))
    busy.write_text(
        f"#!{sys.executable}\nimport os, time\nos.symlink(str(os.getpid()), {str(pid)!r})\n"
        f"time.sleep(20)\nos.mkdir({str(finished)!r})"
    )
    busy.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(busy))
    with pytest.raises(failure), first_view.built_alongside(replica(ben).store) as arrived:
        arrived(30)
        until(pid.is_symlink)
        raise failure
    assert not finished.exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(os.readlink(pid)), 0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_transfer_does_not_wait_for_a_worker_that_the_program_forked_meanwhile(ben, news):
    ours, worker = replica(ben), get_context("fork").Process(target=time.sleep, args=[20])
    with first_view.built_alongside(ours.store) as arrived:
        arrived(ours.receive(news).changes)
        worker.start()
    was_alive = worker.join(0.1) or worker.is_alive()
    worker.kill(), worker.join()
    assert was_alive and is_current(ben)


def test_the_second_process_ends_when_the_first_is_killed_and_changes_nothing(ana, ben, news):
    replica(ben).receive(news)
    program = (
        "import os, pathlib, subprocess, sys; from memsync.team import first_view\n"
        "subprocess.DEVNULL = None\n"  # so that our pipe closes only once both have ended
        "with first_view._builder(pathlib.Path(sys.argv[1])): os.kill(os.getpid(), 9)"
    )
    files = os.listdir(ben.store)
    ran = subprocess.run([sys.executable, "-c", program, ben.store], capture_output=True)
    assert (ran.returncode, ran.stderr) == (-9, b"")
    assert os.listdir(ben.store) == files and not is_current(ben) and agree(ana, ben)
