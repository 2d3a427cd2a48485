"""A new replica's view, built by a second process during the transfer."""

import os
import sys

import pytest

from memsync.brain import catchup
from memsync.brain.view import View
from memsync.log.chains import Log
from memsync.workspace.team import first_view
from tests.log.forging import agree, raws, replica, texts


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
    assert is_current(ben) and agree(ana, ben)
    assert len(os.listdir(ben.store)) == files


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
