"""Decides whether an entry is relevant enough to a prompt, command or error to be sent unasked.

A search always has a best match, but here the usual answer is none. So words alone need real
evidence: two telling words, a name from the code, or an error's distinctive text.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from memsync.brain.entry import Entry
from memsync.brain.globs import matches
from memsync.recall.telling_words import Word, is_telling, telling_words
from memsync.search.analysis import query_words, terms

_CHARS_AT_EACH_END = 1000  # the request comes before or after whatever is pasted
_MAX_WORDS = 64
_COMMON_SHARE = 0.2  # of all entries
_FEW_ENTRIES = 6  # a word that no more entries have is rare, however small the brain
_MIN_SHARED = 0.3  # of the prompt's words, or of the entry's if it has fewer
_LONG_ENTRY_TERMS = 60  # with more, some words in common are no surprise
_MAX_CHANCE_MATCHES = 2  # entries that may be expected to share as much
_MIN_TOTAL = 50  # entries; in fewer, every word looks commoner than it is
_MAX_OUTPUT_CHARS = 20_000  # at each end
_MAX_ERROR_LINES, _MAX_LINE_CHARS = 12, 300
_QUOTE_WORDS = 4  # so many words in a row are a quotation
_MAX_COMMAND_CHARS = 2000

_TOKEN = r"[A-Za-z0-9_@./\\-]+"
_SENTENCE_END = r"[.!?]\s|[。！？]|\n\s*[\n*|#-]"
_CODE_SPAN = r"`+([^`]+)`+"
_ERROR_LINE = (
    r"error|fail|fatal|panic|exception|cannot|can't|could not|couldn't|unable|denied|refused"
    r"|not found|no such|missing|invalid|unexpected|timed out|out of|err!|^e  "
)
# Every other failure names one of these.
_COMMON_NAMES = """
    AssertionError AttributeError ImportError IndexError KeyError ReferenceError RuntimeError
    SyntaxError TypeError ValueError ELIFECYCLE ERROR ERRORS EXCEPTION EXPECTED node_modules
    package.json Node.js
"""
# What runs another program, which is then the one that counts.
_RUNNERS = """
    sudo,time,env,exec,nohup,xargs,timeout,do,then,npx,bunx,uvx,uv run,poetry run,pipenv run,pdm run
    ,bundle exec,pnpm exec,pnpm dlx,yarn dlx,python -m,python3 -m,bash -c,bash -lc,sh -c,zsh -lc
"""
_OPTIONS_WITH_VALUE = frozenset(
    ("-C", "-F", "--dir", "--env-file", "--extra", "--filter", "--group", "--only-group", "--with")
)
_OPERAND = r"[a-z][a-z0-9:_-]*|(?:\./)?(?:scripts?|bin|tools)/[\w./-]+|manage\.py"
# Naming one of these says nothing without its subcommand or options.
_EVERYDAY_PROGRAMS = """
    awk bash bun cargo cat cd cp curl cut date deno diff docker done dotnet echo exit export false
    fi find for gh git go gradle grep head if java kubectl less ls make mkdir mv mvn nl node npm pip
    pnpm printf pwd python python3 read rg rm ruby sed set sh sleep sort source tail tee test touch
    tr tree true type uniq uv wc which while yarn
"""


class Prompt:
    """A prompt's telling words. `holders` says how many of the `total` entries have a term."""

    def __init__(self, text: str, holders: Callable[[str], int], total: int) -> None:
        text = _ends(text, _CHARS_AT_EACH_END)
        self._total = max(total, _MIN_TOTAL)
        self._tokens = _tokens(text)
        self._names = {name for name in _names(self._tokens) if _is_name(name)}
        self._capitalised = set(filter(_has_humps, _names(self._tokens)))
        words = telling_words(text)
        del words[_MAX_WORDS // 2 : -_MAX_WORDS // 2]
        spellings = {term: word.terms[term] for word in words for term in word.terms}
        self._counts = {term: holders(term) for term in spellings}
        self._most = max(_FEW_ENTRIES, _COMMON_SHARE * total)
        self._is_one_word = len(words) == 1 and query_words(text).keys() <= spellings.keys()
        self._words = [
            w for w in words if min(map(self._counts.__getitem__, w.terms)) <= self._most
        ]
        self.query = " ".join(
            sorted(spellings[term] for term, n in self._counts.items() if 0 < n <= self._most)
        )

    def is_about(self, entry: Entry) -> bool:
        """Returns whether the entry shares a name from the code with the prompt, or its words."""
        return self._shares_a_name(entry) or self._shares_words(entry)

    def _shares_a_name(self, entry: Entry) -> bool:
        text = _text_of(entry)
        if any(_names_path(entry, token) for token in self._tokens if "/" in token or "." in token):
            return True
        if any(name in text for name in self._names) and self._names & _names(_tokens(text)):
            return True
        # `ToolManager` is a name where the entry writes it as code, and "GitHub" is not.
        return any(name in text for name in self._capitalised) and not self._capitalised.isdisjoint(
            _names(_tokens(" ".join(re.findall(_CODE_SPAN, text))))
        )

    def _shares_words(self, entry: Entry) -> bool:
        text, labels = _text_of(entry), terms(_labels(entry))
        own = set(terms(text))
        shared = self._shared(own)
        if len(shared) == 1 and self._is_one_word:  # "how do I deploy?" has no second word to give
            opening = [term for word in telling_words(entry.text[:80])[:3] for term in word.terms]
            is_subject = not shared[0].terms.keys().isdisjoint((*labels, *opening))
            is_rare = self._holders(shared[0], own) <= _FEW_ENTRIES
            return is_subject and is_rare and entry.scope != "repo"
        asked = max(len(_apart(self._words)), len(shared))
        if len(shared) < max(2, _MIN_SHARED * min(asked, len(own) / 2)):
            return False
        # Words from far ends of an entry say less than words that it uses together.
        if len(shared) == 2 or len(own) > _LONG_ENTRY_TERMS:
            sentences = re.split(_SENTENCE_END, text)
            if all(len(self._shared({*labels, *terms(each)})) < 2 for each in sentences):
                return False
        chance = math.prod(self._holders(word, own) / self._total for word in shared)
        return chance * math.comb(asked, len(shared)) * self._total <= _MAX_CHANCE_MATCHES

    def _shared(self, own: set[str]) -> list[Word]:
        return _apart(word for word in self._words if self._holders(word, own))

    def _holders(self, word: Word, own: set[str]) -> int:
        """Returns how many entries have a word, or 0 if it is not among the terms `own`."""
        counts = [max(self._counts[term], 1) for term in word.terms if term in own]
        if word.span and len(counts) < len(word.terms):
            return 0
        if not counts and word.stem and any(term.startswith(word.stem) for term in own):
            return max(1, *map(self._counts.__getitem__, word.terms))
        return min((count for count in counts if count <= self._most), default=0)


class Failure:
    """The errors in a failed command's output. `holders` and `total` are as for a `Prompt`."""

    def __init__(self, output: str, holders: Callable[[str], int], total: int) -> None:
        lines = _error_lines(output)
        text = "\n".join(lines)
        self.query = Prompt(text, holders, total).query
        most = max(_FEW_ENTRIES, _COMMON_SHARE * total / 10)
        self._names = {
            name
            for name in _names(_tokens(text)) - set(_COMMON_NAMES.split())
            if (_is_name(name) or _is_error_name(name))
            and min(map(holders, terms(name)), default=0) <= most
        }
        self._lines = [_plain_words(line) for line in lines]
        self._phrases = {phrase for line in self._lines for phrase in _phrases(line)}

    def is_about(self, entry: Entry) -> bool:
        """Returns whether the entry quotes the error's text, or has one of its rarer names."""
        text = _text_of(entry)
        if self._names & _names(_tokens(text)):
            return True
        if any(_telling(each) >= 2 for each in self._phrases & _phrases(_plain_words(text))):
            return True
        quotes = map(_plain_words, re.findall(r'[`"“]([^`"“”\n]+)[`"”]', text))
        return any(
            _telling(quote) >= (1 if len(quote) > 2 else 2)
            and any(_has_run(line, quote) for line in self._lines)
            for quote in quotes
        )


def command_query(command: str) -> str:
    """Returns the words by which to search for entries that may name a shell command."""
    words = []
    for program, *rest in _simple_commands(command):
        if program not in _EVERYDAY_PROGRAMS.split() or _operands(rest) or _options(rest):
            words += [program, *_operands(rest)[:3]]
    return " ".join(dict.fromkeys(words))


def names_command(entry: Entry, command: str) -> bool:
    """Returns whether an entry names a shell command, such as `pnpm test`, but not merely `git`."""
    text = _text_of(entry)
    for program, *rest in _simple_commands(command):
        if program not in text:
            continue
        is_everyday, operands = program in _EVERYDAY_PROGRAMS.split(), _operands(rest)
        spans = (each for span in re.findall(_CODE_SPAN, text) for each in _simple_commands(span))
        for named in (each[1:] for each in spans if each[0] == program):
            if wanted := _operands(takewhile(lambda word: word[0] != "-", named)):
                if _has_run(operands, wanted) or (operands and wanted[: len(operands)] == operands):
                    return True
            elif not is_everyday or (named and _options(named) and set(named) <= set(rest)):
                return True
        prose = [word.strip(".,:;!?()\"'") for word in re.sub(_CODE_SPAN, " ", text).split()]
        if _has_run(prose, [program, *operands[:1]]) and (operands or not is_everyday):
            return True
        if not is_everyday and program in prose and _telling([program]):
            return True
    return False


def _simple_commands(command: str) -> Iterator[list[str]]:
    """Yields the program and arguments of each part of a command line, without what runs it."""
    runners = [runner.split() for runner in _RUNNERS.split(",")]
    command = command[:_MAX_COMMAND_CHARS].partition("<<")[0].replace("\\\n", " ")
    command = re.sub(r"""(?<=c )(["'])(.*)\1""", r"\2", command)  # the script of `sh -c`
    command = re.sub(r"""\"[^"]*"|'[^']*'|\d?>+&?\s*\S+""", " ", command)
    for part in re.split(r"[;&|()\n]", command):
        words = part.split()
        while words:
            words[0] = words[0] if "=" in words[0] else words[0].rpartition("/")[2]
            runner = next((each for each in runners if words[: len(each)] == each), None)
            if runner:
                del words[: len(runner)]
            elif words[0] in _OPTIONS_WITH_VALUE:
                del words[:2]
            elif "=" in words[0] or not words[0][:1].isalpha():
                del words[0]
            else:
                if words[0] in ("npm", "pnpm", "yarn", "bun") and "run" in words:
                    words.remove("run")
                yield words
                break


def _operands(arguments: Iterable[str]) -> list[str]:
    """Returns the arguments that may be subcommands or scripts: no options, folders or numbers."""
    words = list(arguments)
    return [
        word.rpartition("/")[2]
        for before, word in zip(["", *words], words, strict=False)
        if before not in _OPTIONS_WITH_VALUE and re.fullmatch(_OPERAND, word)
    ]


def _options(arguments: list[str]) -> list[str]:
    return [word for word in arguments if word.startswith("-")]


def _error_lines(output: str) -> list[str]:
    """Returns the lines that report an error, each with the next, or else the last lines."""
    output = re.sub(r"\x1b\[[0-9;]*m", "", _ends(output, _MAX_OUTPUT_CHARS))
    lines = [line[:_MAX_LINE_CHARS] for line in map(str.strip, output.splitlines()) if line]
    lines = [line for line in lines if not line.startswith(("at ", 'File "'))]  # stack frames
    search = re.compile(_ERROR_LINE).search
    errors = [at for at, line in enumerate(lines) if search(line.lower())]
    chosen = list(dict.fromkeys(line for at in errors for line in lines[at : at + 2]))
    del chosen[_MAX_ERROR_LINES // 2 : -_MAX_ERROR_LINES // 2]
    return chosen or lines[-_MAX_ERROR_LINES // 2 :]


def _plain_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _phrases(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(words[at:] for at in range(_QUOTE_WORDS)), strict=False))


def _telling(words: Iterable[str]) -> int:
    """Counts the telling words, among which "error" and "failed" are not."""
    found = query_words(" ".join(words), stop_words=False).keys() - {"error", "fail"}
    return sum(map(is_telling, found))


def _has_run(words: list[str], run: list[str]) -> bool:
    return f" {' '.join(run)} " in f" {' '.join(words)} "


def _apart(words: Iterable[Word]) -> list[Word]:
    """Drops the guesses at words that overlap an earlier one, or repeat it."""
    kept, end = dict[frozenset[str], Word](), 0
    for word in words:
        if not word.span or word.span.start >= end:
            kept[frozenset(word.terms)] = word
            end = max(end, word.span.stop)
    return list(kept.values())


def _ends(text: str, length: int) -> str:
    return text if len(text) <= 2 * length else f"{text[:length]}\n{text[-length:]}"


def _labels(entry: Entry) -> str:
    return " ".join((entry.title or "", entry.key or "", *entry.tags))


def _text_of(entry: Entry) -> str:
    texts = dict.fromkeys((entry.text, *(version.text for version in entry.versions)))
    return "\n".join((_labels(entry), *texts))


def _tokens(text: str) -> set[str]:
    """Returns what may be paths and names: `src/orders.ts` for "(./src/orders.ts:12)"."""
    found = re.findall(_TOKEN, text.replace("\\", "/"))
    return {token.rstrip(".").lstrip("@").removeprefix("./") for token in found}


def _names(tokens: set[str]) -> set[str]:
    """Returns the last part of each path, and the parts of each name such as `db.get_user`."""
    names = {token.rpartition("/")[2] for token in tokens}
    return names | {part for name in names if name.count(".") for part in _members(name)}


def _members(name: str) -> list[str]:
    *owners, last = name.split(".")
    return [*owners, last] if len(last) > 4 else []  # a short one is a file's extension


def _names_path(entry: Entry, path: str) -> bool:
    """Returns whether one of an entry's `files` is this path or file name, or covers the path."""
    if any(f"/{glob}".endswith(f"/{path}") or path.endswith(f"/{glob}") for glob in entry.files):
        return True
    is_file = "/" in path and "." in path.rpartition("/")[2]  # not "and/or", nor "Node.js"
    return is_file and bool(entry.files) and matches(entry.files, path)


def _is_name(word: str) -> bool:
    """Returns whether a word is spelled as code: `orders.ts` or `getUser`, but not "iPhone"."""
    is_camel = word[:2].islower() and word[:2].isalpha() and not word.islower()
    is_joined = "_" in word or "." in word or is_camel or word.startswith("--")
    return len(word) > 5 and is_joined and any(map(str.isalpha, word))


def _has_humps(word: str) -> bool:
    return len(word) > 5 and word.isalnum() and not word[1:].islower() and not word.isupper()


def _is_error_name(word: str) -> bool:
    """Returns whether a word is an exception's name or a code: `LockError`, `EACCES`, `TS2307`."""
    return bool(re.fullmatch(r"\w{3,}(?:Error|Exception|Warning)|E[A-Z]{4,}|[A-Z]+\d{3,}", word))
