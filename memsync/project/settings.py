"""Reads and checks the team's `memsync.toml` and the user's `config.toml`."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memsync.errors import MemsyncError
from memsync.project.checkout import Checkout
from memsync.project.setting_list import SETTINGS, Setting
from memsync.system.caches import read_text_cached

TEAM_FILE, USER_FILE = "memsync.toml", "config.toml"
MAX_FILE_BYTES = 64 << 10
MAX_DOTS = 200  # on one line
_AT_THE_END = "(at end of document)"  # all that tomllib says of the place
_RULES = ("rules.conventions", "rules.decisions", "rules.security")  # the agents read these

# Each type's name for people, and whether a value from TOML is one. True is no number.
_TYPES: dict[type, tuple[str, Callable[[Any], bool]]] = {
    int: ("a whole number", lambda value: type(value) is int),
    float: ("a number", lambda value: type(value) in (int, float)),
    bool: ("true or false", lambda value: type(value) is bool),
    str: ("a string", lambda value: type(value) is str),
    list: (
        "a list of strings",
        lambda value: type(value) is list and all(type(each) is str for each in value),
    ),
}


class _File(NamedTuple):
    name: str
    values: dict[str, Any]  # by dotted name, unchecked
    is_team: bool
    error: MemsyncError | None = None
    text: str = ""

    def may_set(self, setting: Setting) -> bool:
        return setting.team or not self.is_team


class Settings:
    """Gives each setting by name. A mistake is raised only by the settings that it affects."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._files: dict[bool, _File] = {}

    def __getitem__(self, name: str) -> Any:
        setting = SETTINGS[name]
        if setting.variable and (value := os.environ.get(setting.variable)):
            return value
        values = []
        for file in map(self._file, (True, False) if setting.team else (False,)):
            if file.error:
                raise file.error
            if name in file.values:
                values.append(_checked(setting, file))
        if setting.strictest:
            return any(values)
        if setting.type is list:
            return tuple(each for value in values for each in value) or setting.default
        return setting.type(values[-1]) if values else setting.default

    def texts(self) -> Iterator[tuple[str, str]]:
        """Yields each file's name and text, for the agents' rules in it."""
        for file in map(self._file, (True, False)):
            if file.error:
                raise file.error
            yield file.name, file.text

    def mistakes(self) -> Iterator[MemsyncError]:
        """Yields every error that reading a setting could raise."""
        for file in map(self._file, (True, False)):
            if file.error:
                yield file.error
            for name, setting in SETTINGS.items():
                if name in file.values and file.may_set(setting):
                    try:
                        _checked(setting, file)
                    except MemsyncError as error:
                        yield error

    def ignored(self) -> Iterator[tuple[str, str]]:
        """Yields a message and a hint for each key that has no effect."""
        for file in map(self._file, (True, False)):
            for name in file.values:
                if name not in SETTINGS:
                    yield (
                        f"{file.name}: {name[:100]} is not a setting in this version",
                        f"upgrade memsync, or use one of {', '.join(SETTINGS)}",
                    )
                elif not file.may_set(SETTINGS[name]):
                    yield (
                        f"{file.name}: {name} is each user's own, so it is ignored there",
                        f"move it to {self._checkout.home / USER_FILE}",
                    )

    def _file(self, is_team: bool) -> _File:
        if is_team not in self._files:
            root, home = self._checkout.root, self._checkout.home
            path = root / TEAM_FILE if is_team else home / USER_FILE
            name = TEAM_FILE if is_team else str(path)
            try:
                values, text = _read(path, name, root if is_team else None, self._checkout.cache)
                self._files[is_team] = _File(name, values, is_team, text=text)
            except MemsyncError as error:
                self._files[is_team] = _File(name, {}, is_team, error)
        return self._files[is_team]


def load(checkout: Checkout) -> Settings:
    """Returns the settings as they are now. Each file is read once, when first needed."""
    return Settings(checkout)


def _read(path: Path, name: str, inside: Path | None, cache: Path) -> tuple[dict[str, Any], str]:
    if not os.path.exists(path):
        return {}, ""
    if inside and not Path(os.path.realpath(path)).is_relative_to(inside):
        message = f"{name} is a link that leaves the repository"
        raise MemsyncError("bad_settings", message, "replace it with a file")
    import tomllib  # noqa: PLC0415 - slow, and there may be no file

    text = read_text_cached(path, MAX_FILE_BYTES, name, cache)
    try:
        tables = tomllib.loads(_refuse_deep_keys(text))
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        if cause.endswith(_AT_THE_END):
            cause = f"{cause.removesuffix(_AT_THE_END)}(at line {_unclosed_line(text)})"
        raise MemsyncError(
            "bad_settings",
            f"{name} is not valid TOML: {cause[:300]}",
            'fix that line; a setting looks like `context.budget = 8000`, with text in "quotes"',
        ) from None
    values: dict[str, Any] = {}
    for section, table in tables.items():
        if isinstance(table, dict):
            values.update((f"{section}.{key}".lower(), value) for key, value in table.items())
        else:
            values[section.lower()] = table
    return {name: value for name, value in values.items() if name not in _RULES}, text


def _unclosed_line(text: str) -> int:
    """Where a string that never ends began, or else the last line."""
    opened = [text.rfind(quotes) for quotes in ('"""', "'''") if text.count(quotes) % 2]
    return text.count("\n", 0, min(opened, default=len(text.rstrip()))) + 1


def _refuse_deep_keys(text: str) -> str:
    """Refuses long dotted keys, on which tomllib takes quadratic time and memory."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > MAX_DOTS:
            raise ValueError(f"line {number} has more than {MAX_DOTS} dots")
    return text


def _checked(setting: Setting, file: _File) -> Any:
    value = file.values[setting.name]
    wanted, fits = _TYPES[setting.type]
    if fits(value) and (not setting.range or setting.range[0] <= value <= setting.range[1]):
        return value
    if setting.range:
        wanted += " from {} to {}".format(*setting.range)
    section, _, key = setting.name.partition(".")
    raise MemsyncError(
        "bad_settings",
        f"{file.name}: {setting.name} must be {wanted}",
        f"under [{section}], write something like `{key} = {setting.example}`",
    )
