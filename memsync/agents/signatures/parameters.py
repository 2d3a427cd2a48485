"""Checks whether a call's arguments fit a function's parameters, in any language."""

from __future__ import annotations

from typing import NamedTuple


class Parameter(NamedTuple):
    name: str
    type: str = ""
    required: bool = True
    by_position: bool = True
    by_name: bool = False


class Header(NamedTuple):
    """One way to call a function."""

    parameters: tuple[Parameter, ...]
    more: bool  # whether it takes any further positional arguments
    more_names: bool
    takes_self: bool  # as its first parameter
    is_async: bool | None  # None if it may or may not give back a promise

    @property
    def positional(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.by_position]

    def bound(self) -> Header:
        """Returns the header as it is when called on an object, without `self`."""
        return self._replace(parameters=self.parameters[self.takes_self :], takes_self=False)

    def only_extends(self, old: Header) -> bool:
        """Tells whether it is `old` plus optional parameters, so that no call need be read."""
        kept, added = self.parameters[: len(old.parameters)], self.parameters[len(old.parameters) :]
        return self._replace(parameters=kept) == old and not any(p.required for p in added)


class Arguments(NamedTuple):
    positional: tuple[str, ...]  # as written, up to the first that is spread
    names: tuple[str, ...]
    spread: bool  # whether there may be others
    use: str  # of the result: "awaited", "chained" with `.then`, "handed on", or "plain"
    lines: range


def why_refused(header: Header, call: Arguments, old: Header | None = None) -> str:
    """Returns why a call that fitted `old` is refused, as words to follow the name, or ""."""
    slots = header.positional
    if len(call.positional) > len(slots) and not header.more:
        taken = {p.name for p in old.positional[: len(call.positional)]} if old else set()
        if named := [p for p in header.parameters if not p.by_position and p.name in taken]:
            return f"takes `{named[0].name}` only by keyword"
        return f"takes only {len(slots)} argument{'' if len(slots) == 1 else 's'}"
    given = {parameter.name for parameter in slots[: len(call.positional)]}
    known = {parameter.name for parameter in header.parameters if parameter.by_name}
    for name in call.names:
        if name in known and name in given:
            return f"gets `{name}` twice"
        if name not in known and not header.more_names:
            return f"no longer takes `{name}` by keyword"
    given |= known.intersection(call.names)
    missing = [f"`{p.name}`" for p in header.parameters if p.required and p.name not in given]
    return f"now requires {', '.join(missing)}" if missing and not call.spread else ""


def why_shifted(old: Header, new: Header, call: Arguments) -> str:
    """Returns how an argument that still fits now goes to another parameter, or ""."""
    had, has = ({p[:2] for p in header.parameters} for header in (old, new))
    for written, was, now in zip(call.positional, old.positional, new.positional, strict=False):
        # A parameter that was only renamed has not moved: neither name is in the other header.
        moved = was[:2] in has or now[:2] in had
        is_updated = written in (now.name, f"${now.name}")
        if moved and not is_updated and was.name != now.name and "_" not in (was.name, now.name):
            return f"takes `{now.name}` where it took `{was.name}`"
    return ""
