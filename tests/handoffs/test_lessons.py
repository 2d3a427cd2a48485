"""Model-labelled sentences: lessons, and near misses that are not."""

import pytest

from memsync.handoffs.lessons import find_lessons, is_repeat
from memsync.handoffs.transcripts import Turn

USER, ASSISTANT = "user", "assistant"
LESSONS = {
    (USER, "rule"): [
        "No, we use pnpm here, not npm.",
        "no, use uv instead of pip",
        "No, we use pnpm here, not npm, can you redo it?",
        "We use pnpm here.",
        "That's wrong, we use tabs, not spaces",
        "I told you, never edit generated files in src/gen",
        "Don't use moment.js in this repo, it's deprecated",
        "Remember to run make proto after editing any schema",
        "Remember: always set NODE_ENV=test before running jest",
        "Never edit the generated client by hand.",
        "Always run the migrations before the integration tests.",
        "Actually, we don't use default exports in this repo.",
        "From now on, write commit subjects in the imperative.",
        "Remember that amounts are stored in cents.",
        "Don't use moment, use date-fns.",
        "In this repo all timestamps are UTC.",
        "That's wrong. We never mock the database in integration tests.",
        "You should always pass `--frozen-lockfile` in CI.",
    ],
    (USER, "decision"): [
        "We decided to keep sessions in Postgres because Redis lost them on failover.",
        "OK, let's go with SQS instead of Kafka for the order events.",
        "We decided yesterday to move billing to Stripe.",
        "After some discussion we decided to keep the monorepo",
        "We switched from Jest to Vitest last month",
        "Decision: invoices are immutable once sent.",
        "We've settled on Vitest for all packages.",
    ],
    (USER, "gotcha"): [
        "No, the API returns cents, not dollars",
        "Watch out: the staging database is reset every Sunday.",
        "Turns out the payment sandbox rejects amounts over 1000.",
        "You have to start Docker before the suite, or the fixtures hang.",
    ],
    (ASSISTANT, "gotcha"): [
        "**Gotcha:** `Decimal.quantize` rounds half to even by default.",
        "The root cause is that the webhook client silently drops bodies over 1 MB.",
        "It turns out the ORM caches relations until the session is closed.",
        "Note that the emulator only accepts project ids in lower case.",
        "I found that the build fails unless NODE_ENV is set.",
        "The e2e tests fail unless `TZ=UTC` is set.",
    ],
    (ASSISTANT, "decision"): ["Decision: refunds go through the ledger service."],
}
NEAR_MISSES = {
    USER: [
        "Should we always use pnpm?",
        "We decided to use Redis, didn't we?",
        "Never mind, carry on with the parser.",
        "Don't touch the tests for now.",
        "Always do that.",
        "Never do that again!",
        "Use a map instead of a loop.",
        "No, use a map instead of a loop.",
        "No, the other file.",
        "No, the blue button, not the red one.",
        "The API returns cents, not dollars",
        "Let's go with option B because it is shorter.",
        "Let's use the second approach instead of the first.",
        "Remember to push when you are done.",
        "I always forget how the router works.",
        "Always fails on the second run.",
        "Always happy to help.",
        "Never saw this coming.",
        "Never worked on Windows.",
        "We haven't decided on a queue.",
        "Maybe we should never retry refunds.",
        "Never log the token in this function.",
        "We agreed to meet tomorrow.",
        "Fix the bug and don't change the API.",
        "It silently drops the rest.",
        "```\n# Always call close() first\nNever reuse the handle.\n```",
        "````md\n```\nNever reuse the socket.\n```\n````",
        "```\n~~~\nNever reuse the cursor.\n```",
        "> Never commit to main.",
        "    Always flush the buffer before exit",
        "WARNING: pip cannot verify the certificate",
        "2026-01-31 09:00:01 worker silently drops job 7",
        "Always deploy with the key [GitHub token] from the vault.",
        "Build the importer as follows. " * 80 + "Never skip a malformed row.",
    ],
    ASSISTANT: [
        "I'll always use pnpm from now on.",
        "Always validate user input.",
        "Let's use a set instead of a list.",
        "The root cause was a typo in the import.",
        "The problem is that the variable is undefined.",
        "Turns out the test was already passing.",
        "Note that the parser now rejects empty names.",
        "The handler no longer silently drops errors.",
        "It turns out this function requires a lock.",
        "The build might fail unless the cache is cleared.",
        "According to the team memory, the sandbox silently drops refunds.",
        "Note that I cannot run the tests.",
        "Watch out for the following:",
        "| Gotcha: the cache expires hourly | high |",
    ],
}


def found(role, text):
    return list(find_lessons([Turn(role, text)]))


def test_corrections_decisions_and_gotchas_are_found():
    wanted = {text: [kind] for (_, kind), texts in LESSONS.items() for text in texts}
    given = [(role, text) for (role, _), texts in LESSONS.items() for text in texts]
    assert {text: [each.kind for each in found(role, text)] for role, text in given} == wanted


def test_near_misses_are_not():
    assert [t for role, texts in NEAR_MISSES.items() for t in texts if found(role, t)] == []


def test_a_lesson_is_a_sentence_that_stands_alone():
    (lesson,) = found(USER, "No! Actually, we use pnpm, not npm. Now fix the build")
    assert lesson.text == "We use pnpm, not npm."


@pytest.mark.parametrize(
    ("role", "text", "known", "expected"),
    [
        (USER, "We use pnpm, not npm.", "Use pnpm instead of npm.", True),
        (USER, "We use npm, not pnpm.", "Use pnpm instead of npm.", False),
        (USER, "Always mock the database.", "Never mock the database.", False),
        (
            USER,
            "Always set the API client timeout to 5 s",
            "Set the API client timeout to 30 s",
            False,
        ),
        (
            ASSISTANT,
            "Heads up: big refunds get rejected by the payment sandbox without any error.",
            "The payment sandbox silently rejects refunds over 1000 EUR.",
            True,
        ),
        (
            ASSISTANT,
            "Gotcha: the sandbox clock runs in UTC.",
            "The sandbox rejects refunds.",
            False,
        ),
    ],
)
def test_a_rewording_repeats_an_entry_and_a_correction_does_not(role, text, known, expected):
    assert is_repeat(found(role, text)[0], known) is expected
