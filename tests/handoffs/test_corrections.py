"""Which prompts correct the assistant."""

import pytest

from memsync.handoffs.corrections import is_correction


@pytest.mark.parametrize(
    "prompt",
    [
        "no, we use pnpm here",
        "don't edit generated files",
        "Don’t commit the lock file",
        "No. Use vitest, not jest.",
        "Stop adding comments to every line",
        "That's wrong, the ids are strings",
        "I told you to run the linter first",
        "you forgot to add a changeset",
        "Looks fine. From now on, squash before merging.",
        "never push to main",
        "no, the configs are in etc/app, not in conf",
    ],
)
def test_a_correction_is_recognised(prompt):
    assert is_correction(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "no",
        "no thanks",
        "no, that's all for today",
        "don't worry about it",
        "don't commit yet",
        "don't do that",
        "stop the dev server",
        "never mind",
        "Add a retry to the client. Don't touch the tests.",
        "why don't we use pnpm here?",
        "the build always fails on Windows",
        "fix this:\n```\nnever call this twice\n```",
        "never push to main. " + "Here is the specification. " * 100,
    ],
)
def test_a_request_or_an_answer_is_no_correction(prompt):
    assert not is_correction(prompt)
