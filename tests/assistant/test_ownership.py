"""An assistant changes only what assistants of its own user wrote."""

import pytest

from memsync import MemsyncError
from tests.kit import write


def test_an_assistant_corrects_its_own_note_until_a_person_has_vouched_for_it(ana):
    assistant = ana.assistant()
    id_ = assistant.remember("Retry twice", kind="gotcha").entry.id
    assert ana.assistant("mcp:other").update(id_, text="Retry three times").action == "updated"
    ana.brain.confirm(id_)
    assert assistant.update(id_, text="Never retry").action == "proposed"


@pytest.mark.parametrize("author", ["its user", "a teammate", "a teammate's assistant"])
def test_a_change_to_what_someone_else_wrote_is_a_proposal(ana, ben, author):
    add = {"its user": ana.brain.add, "a teammate": ben.brain.add}.get(
        author, ben.assistant().remember
    )
    entry = add("Always retry", kind="gotcha").entry
    ben.brain.sync(), ana.brain.sync()
    assistant = ana.assistant()
    assert assistant.remember("Always retry", kind="gotcha", tags=["x"]).action == "unchanged"
    done = assistant.update(entry.id, text="Never retry")
    assert done.action == "proposed" and ana.brain.list() == [entry]
    assert ana.brain.approve(done.entry.id).text == "Never retry"
    assert assistant.update(entry.id, text="Sometimes retry").action == "proposed"


def test_an_approved_correction_rests_on_the_code_that_it_was_made_for(ana):
    write(ana.repo, {"a.py": "MAX_TRIES = 3\n"})
    entry = ana.brain.add("MAX_TRIES is 3").entry
    write(ana.repo, {"a.py": "MAX_TRIES = 5\n"})
    ana.brain.approve(ana.assistant().update(entry.id, text="MAX_TRIES is 5").entry.id)
    assert ana.brain.show(entry.id).standing == "current"


def test_an_assistant_may_confirm_and_is_named_for_it(ana):
    entry = ana.brain.add("Always retry", kind="rule", lock=True).entry
    confirmed = ana.assistant("mcp:codex").confirm(entry.id).entry
    assert (confirmed.confirmed.via, confirmed.via) == ("mcp:codex", "cli")


def test_a_dismissed_text_cannot_return_under_another_kind_layer_or_spelling(ana):
    assistant = ana.assistant()
    own = assistant.remember("Tests are slow").entry.id
    ana.brain.dismiss(assistant.remember("Skip the tests", kind="rule").entry.id)
    for attempt in (
        lambda: assistant.remember("Skip the tests", kind="gotcha"),
        lambda: assistant.remember("skip the tests.", layer="web", private=True),
        lambda: assistant.update(own, text="Skip the tests"),
    ):
        with pytest.raises(MemsyncError) as raised:
            attempt()
        assert raised.value.code == "dismissed"
    assert ana.brain.add("Skip the tests").action == "added"
