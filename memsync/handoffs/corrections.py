"""Recognises a user who corrects the assistant, by the wording.

A hook asks at every prompt, so the patterns here are text, and are compiled only when needed.
"""

import re

MAX_PROMPT_CHARS = 2000  # a longer one is a pasted document, or one task's specification

_NAME = r"(?!(?:an?|the|my|your|some)\b)[\w`@./+-]+(?: [\w`@./+-]+){0,2}"
_RATHER = r"(?:not|never|instead of|rather than)"
# After "always" or "never" these give an order. Other words make small talk, or a bug report.
_VERBS = (
    "access add allow ask assume avoid await build bump bypass cache call catch change check clean "
    "close commit compare convert copy create declare define delete depend deploy disable do "
    "document drop edit enable escape export expose follow force format generate go handle hard "
    "hardcode ignore import include inject install keep leave lint load lock log make mark merge "
    "mock modify mutate name open override pass pin prefer prefix print publish push put query "
    "raise read rebase regenerate release rely remove rename reset restart retry return reuse run "
    "sanitize save send set share ship sign skip sort specify squash start store swallow tag test "
    "throw touch treat trust update upgrade use validate verify wait wrap write"
)
FILLER = (
    r"(?:(?:no|nope|wrong|stop|wait|ok|okay|yes|right|good|thanks|again|fyi|btw)[,.!:;—– -]+"
    r"|(?:that's|that is|this is) (?:wrong|incorrect|not right)[,.!:;—– -]+"
    r"|(?:(?:as|like) i said|i (?:already )?told you)[,:;—– -]+"
    r"|after (?:\w+ ){1,3}?(?=we )|after (?:\w+ ){0,2}\w+, (?=we )"
    r"|(?:actually|also|and|but|so|please|by the way)[, ]+)*"
)
FROM_NOW_ON = (
    r"(?:from now on|going forward|in (?:the )?future|as a rule|for future reference"
    r"|remember(?: that|(?=:))|keep in mind(?: that)?|(?:rule|convention)(?=:))[:, ]+"
)
RULE = (
    r"(?:in (?:this|our) \w+,? )?(?:(?:we|you should|you must|we should|we must) )?"
    rf"(?:always|never|(?:don't|do not) ever) (?:{'|'.join(_VERBS.split())})\b"
    r"|(?:in (?:this|our) \w+,? )?we (?:don't|do not|no longer|only) (?:use|allow|commit|support)\b"
    rf"|(?:we|(?:this|our) (?:repo|repository|project|codebase|team)) "
    rf"(?:use|prefer)s? .+ {_RATHER} "
    r"|in (?:this|our) (?:repo|repository|project|codebase|team),? (?:we|all|every|use)\b"
    rf"|we (?:use|prefer) {_NAME} (?:here|everywhere|in (?:this|our) (?:repo|project|codebase))\b"
    r"|(?:don't|do not|stop) (?:use|using) .+ in (?:this|our) (?:repo|project|codebase)\b"
    r"|remember to .+ (?:(?:after|before) (?:\w+ ){0,2}(?:any|every|each)|whenever)\b"
    rf"|(?:don't|do not) use {_NAME}(?: here| in this \w+)?[,;] (?:we |always )?use {_NAME}"
)
SWAP = rf"use {_NAME},? {_RATHER} {_NAME}|we use {_NAME}"
FACT = rf"(?:the|our) {_NAME} (?:are|[a-z]+s) (?:in )?{_NAME}, not (?:in )?{_NAME}$"
OBJECTION = r"(?:no|nope|wrong|stop|again|that(?:'s| is) (?:wrong|incorrect))\b"
_PROHIBITION = (
    r"stop \w+ing\b|(?:don't|do not|you (?:shouldn't|should not|must not|can't)) "
    rf"(?:{'|'.join(_VERBS.split())})\b"
)
_REPROACH = (
    r"(?:that's|that is|this is) (?:wrong|incorrect|not (?:right|how we))|(?:as|like) i said"
    r"|i (?:already )?told you|you (?:forgot to|should have|shouldn't have|keep \w+ing)\b"
)
_ONE_OCCASION = (
    r"\b(?:for now|right now|this time|yet|for the moment)\b|\?$"
    r"|^\S+(?: \S+){1,2} (?:it|that|this|anything)\W*$"
)
# Compiling the patterns takes some 10 ms, so a prompt must first have one of these.
_OPENINGS = ("no ", "nope ", "wrong ", "again ", "rule ", "convention ")
_CUES = (
    "don't,do not,never,always,stop,is wrong,that's wrong,incorrect,not right,not how,we use"
    ",we prefer,we only,we no longer,uses,prefers,in our,in this repo,in this repository"
    ",in this project,in this codebase,told you,i said,you forgot,you should,you shouldn't,you must"
    ",you can't,you keep,from now on,going forward,future,as a rule,remember,keep in mind"
)


def is_correction(prompt: str) -> bool:
    """Returns whether a prompt corrects the assistant, as "no, we use pnpm here" does."""
    if len(prompt) > MAX_PROMPT_CHARS:
        return False
    text = prompt.lower().replace("’", "'").replace("dont ", "don't ").partition("```")[0].strip()
    plain = " ".join(word.strip(".,:;!") for word in text.replace("—", " ").split()) + " "
    if not plain.startswith(_OPENINGS) and all(
        f" {c} " not in f" {plain}" for c in _CUES.split(",")
    ):
        return False
    objects = bool(re.match(OBJECTION, text))
    for number, sentence in enumerate(re.split(r"(?<=[.!?]) +|\n+", text)):
        said = re.sub(f"^{FILLER}", "", sentence)
        if re.search(_ONE_OCCASION, said):
            continue
        if re.match(_REPROACH, sentence) or re.match(f"{FROM_NOW_ON}|{RULE}|{_REPROACH}", said):
            return True
        # After a request, "don't touch the tests" is one of its terms.
        if (objects or not number) and re.match(f"{FILLER}(?:{_PROHIBITION})", sentence):
            return True
        if objects and re.match(f"{SWAP}|{FACT}", said.rstrip(".!")):
            return True
    return False
