"""Gemini keeps the current turn when it compacts, so only a second prompt loses the briefing."""

from tests.real_assistants.checkout import SUMMARY, Checkout
from tests.real_assistants.model import Reply
from tests.real_assistants.programs import Gemini

RULE = "Amounts of money are whole cents"


def test_the_briefing_comes_back_after_gemini_compacts_an_earlier_turn(tmp_path):
    gemini = Gemini()
    checkout = Checkout(gemini, tmp_path, {"a.txt": "A\n"}, [(RULE, {"kind": "rule"})])

    def script(seen, say):
        say("Carry on")
        seen["compacted"] = yield Reply("Done.", input_tokens=gemini.full_context)
        # memsync learns of it before the next request, which is after the first tool's hook.
        yield gemini.read(checkout.repo / "a.txt")
        seen["end"] = yield gemini.shell("cat a.txt")

    seen = checkout.converse("Say hello", script)
    assert RULE in seen["start"].text
    assert SUMMARY in seen["compacted"].text and "Say hello" not in seen["compacted"].text
    assert seen["end"].text.count(RULE) == 1
