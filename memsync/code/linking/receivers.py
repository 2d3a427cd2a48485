"""Follows a chain such as `self.pool.get().close`, through scopes, fields and return types."""

from __future__ import annotations

from functools import cache

from memsync.code.codebase import Codebase
from memsync.code.facts import CALLABLE, TYPES, Call
from memsync.code.linking.expressions import CALL, ITEM, LITERAL, Type, steps, types
from memsync.code.linking.meanings import OUTSIDE, UNKNOWN, Meaning, Meanings, symbols, union
from memsync.code.linking.names import RUST_STARTS, Names
from memsync.code.modules import family_of

_MAX_ANCESTORS = 64
_OWN_TYPE = ("Self", "this", "static")
_RETURN_AN_ITEM = frozenset({"get", "pop", "at", "find", "shift", "setdefault"})
_KEEP_ITEMS = frozenset({"values", "iter", "iter_mut", "into_iter", "filter", "slice"})
_LOOPS = ("in", "of", "range")  # the type of a variable that takes each item of its value
_SPREAD_OUT = frozenset({"go", "rust", "c", "swift", "csharp", "ruby"})  # where a type spans files


class Receivers:
    def __init__(self, codebase: Codebase, names: Names):
        self._names = names
        self._file = names.file
        self._ask = names.ask
        self._mentioning = cache(lambda name: frozenset(codebase.mentioning(name)))

    def callee(self, path: str, call: Call) -> Meanings:
        """Returns what a call may be calling."""
        chain = steps(call.receiver)
        if call.receiver and not chain:
            return UNKNOWN
        return self._ask(self._called, path, call.caller, (*chain, call.name))

    def _called(self, path: str, scope: int, chain: tuple[str, ...]) -> Meanings:
        found = self._chain(path, scope, chain)
        if chain == (self._file(path).dialect.parent,):
            if family_of(path) == "python":
                return OUTSIDE
            return union(self._ask(self._bases, m.path, m.scope)[:1] for m in found if m.path)
        return union(map(self._callable, found))

    def _callable(self, meaning: Meaning) -> Meanings:
        if meaning.kind == "module":
            return self._names.member(meaning, "default") or UNKNOWN
        if meaning.kind == "variable":
            # Calling a value of a type from outside, such as a callback, may run anything.
            found = [m for m in self._values(meaning) if m.kind != "outside"]
            return tuple(found) or UNKNOWN
        return (meaning,)

    def _chain(self, path: str, scope: int, chain: tuple[str, ...]) -> Meanings:
        if not chain:
            return UNKNOWN
        found = self._ask(self._head, path, scope, chain[0])
        dialect = self._file(path).dialect
        holders: Meanings = ()
        for at in range(1, len(chain)):
            step, last = chain[at], chain[at - 1]
            if step == CALL:
                found = self._after_call(found, holders, last, last in dialect.unwrapping)
                holders = ()
            elif step == ITEM:
                found = union(m.items or UNKNOWN for m in union(map(self._values, found)))
            else:
                holders = union(map(self._values, found))
                found = union(self._ask(self._member, holder, step) for holder in holders)
                found = found or UNKNOWN
        return found

    def _after_call(self, found: Meanings, holders: Meanings, name: str, unwraps: bool) -> Meanings:
        if not any(meaning.path for meaning in found):
            if holders and (unwraps or (name in _KEEP_ITEMS and holders[0].items)):
                return holders
            if name in _RETURN_AN_ITEM and any(holder.items for holder in holders):
                return union(holder.items for holder in holders)
            # What a function from outside gives back may well be ours, but not so a class.
            makes = name == "new" or name[:1].isupper()
            return OUTSIDE if found == OUTSIDE and makes else UNKNOWN
        return union(self._result(m, holders) for m in union(map(self._values, found)))

    def _result(self, called: Meaning, holders: Meanings) -> Meanings:
        if called.kind == "parent":
            return (called,)
        if called.kind != "symbol":
            return UNKNOWN
        file = self._file(called.path)
        symbol = file.symbols[called.scope]
        if symbol.kind in TYPES:
            return (called._replace(kind="instance"),)
        if symbol.returns.strip("'\"").rpartition(".")[2] in _OWN_TYPE and holders:
            own = [m._replace(kind="instance") for m in holders if self._is_type(m)]
            return tuple(own) or UNKNOWN
        return self._ask(self._returned, called.path, called.scope) or UNKNOWN

    def _returned(self, path: str, index: int) -> Meanings:
        file = self._file(path)
        if returns := file.symbols[index].returns:
            return self._typed(path, index, types(returns))
        return self._values(Meaning("variable", path, index, "return"))

    def _is_type(self, meaning: Meaning) -> bool:
        about_symbol = meaning.kind in ("symbol", "instance", "parent")
        return about_symbol and self._file(meaning.path).kind(meaning.scope) in TYPES

    def _head(self, path: str, scope: int, name: str) -> Meanings:
        file = self._file(path)
        dialect, python = file.dialect, file.family == "python"
        if name == LITERAL:
            return OUTSIDE
        roles = {"cls" if python else "Self": "symbol", dialect.parent: "parent"}
        role = "instance" if name in dialect.own else roles.get(name)
        if python and role in ("instance", "symbol"):  # there they are only names of parameters
            scopes = (outer for outer in file.outwards(scope) if (outer, name) in file.bindings)
            at = next(scopes, -1)
            is_first = file.kind(at) == "method" and f"({name}" in file.symbols[at].signature
            role, scope = (role, at) if is_first else (None, scope)
        if role and (owners := self.owner(path, scope)):
            return tuple([owner._replace(kind=role) if owner.path else owner for owner in owners])
        if file.family == "rust" and name in RUST_STARTS:
            return self._names.rust_head(path, scope, name) or UNKNOWN
        for outer in file.outwards(scope):
            found: Meanings = ()
            if file.kind(outer) not in TYPES or (python and outer == scope):
                found = self._names.in_scope(path, outer, name)
                found = found or self._names.brought_in(path, outer, name)
            if not found and dialect.implicit and outer >= 0:
                inside = file.kind(outer) in TYPES
                beside = (
                    file.is_member(outer) and file.kind(file.symbols[outer].parent) not in TYPES
                )
                owners = self.owner(path, outer) if inside or beside else ()
                members = union(self._ask(self._member, owner, name) for owner in owners)
                found = tuple([member for member in members if member.path])
            if found:
                return found
        if file.family == "rust" and (
            found := self._names.rust_head(path, scope, name) or self._names.macro(path, name)
        ):
            return found
        return OUTSIDE if name in dialect.builtin else UNKNOWN

    def owner(self, path: str, scope: int) -> Meanings:
        """Returns the type, or the object, whose method this scope is or lies in."""
        file = self._file(path)
        for outer in file.outwards(scope):
            if file.kind(outer) in TYPES:
                return symbols(path, [outer])
            if file.kind(outer) == "method" and (symbol := file.symbols[outer]).owner:
                if 0 <= symbol.parent < outer and file.symbols[symbol.parent].name == symbol.owner:
                    return symbols(path, [symbol.parent])
                return self._ask(self._type_named, path, symbol.parent, (symbol.owner,))
        return ()

    def _values(self, meaning: Meaning) -> Meanings:
        """Returns what a variable or a constant holds. Anything else is returned as it is."""
        if meaning.kind == "variable":
            return self._ask(self._held, meaning.path, meaning.scope, meaning.name)
        if meaning.kind == "symbol":
            symbol = self._file(meaning.path).symbols[meaning.scope]
            if symbol.kind == "constant":
                held = self._ask(self._held, meaning.path, symbol.parent, symbol.name)
                return (meaning,) if held == UNKNOWN else held
        return (meaning,)

    def _held(self, path: str, scope: int, name: str) -> Meanings:
        bindings = self._file(path).bindings.get((scope, name), ())
        found = []
        for binding in bindings:
            in_loop = binding.type in _LOOPS
            options = () if in_loop else self._typed(path, binding.scope, types(binding.type))
            if (chain := steps(binding.value)) and options in ((), UNKNOWN):
                value = self._chain(path, binding.scope, (*chain, ITEM) if in_loop else chain)
                options = union(map(self._values, value))
            found.append(options if binding.value or binding.type else UNKNOWN)
        return union(found) or UNKNOWN

    def _typed(self, path: str, scope: int, written: tuple[Type, ...]) -> Meanings:
        return union(self._ask(self._of_type, path, scope, option) for option in written)

    def _of_type(self, path: str, scope: int, written: Type) -> Meanings:
        if written.itself:
            return union(map(self._values, self._chain(path, scope, written.names)))
        if written.names[-1:] and written.names[-1] in _OWN_TYPE:
            named = self.owner(path, scope)
        elif written.names[-1:] in (("Any",), ("any",), ("object",)):
            return UNKNOWN
        else:
            named = self._ask(self._type_named, path, scope, written.names)
        found: list[Meaning] = []
        for meaning in named:
            if meaning.kind == "outside":
                found.append(meaning._replace(items=self._typed(path, scope, written.item)))
            elif meaning.path:
                found.append(meaning._replace(kind="instance"))
        return tuple(found) or UNKNOWN

    def _type_named(self, path: str, scope: int, names: tuple[str, ...]) -> Meanings:
        if not names:
            return OUTSIDE
        file = self._file(path)
        found = self._chain(path, scope, names)
        if not any(map(self._is_type, found)) and scope >= 0:  # a variable is in the way
            outer = next(s for s in file.outwards(scope) if file.kind(s) == "module")
            found += self._chain(path, outer, names)
        if found and found[0].kind == "symbol" and family_of(path) == "python":
            found = union(map(self._values, found))
        ours = tuple([m for m in found if m.kind == "symbol" and self._is_type(m)])
        return ours or (OUTSIDE if OUTSIDE[0] in found else UNKNOWN)

    def _member(self, holder: Meaning, name: str) -> Meanings:
        holder = self._names.as_module(holder)
        if holder.kind in ("module", "package", "dotted"):
            return self._names.member(holder, name) or UNKNOWN
        if not holder.path:
            return OUTSIDE if holder.kind == "outside" else UNKNOWN
        symbol = self._file(holder.path).symbols[holder.scope]
        if symbol.kind in CALLABLE and not self._own(holder, name):
            is_property = family_of(holder.path) in ("python", "script") and symbol.kind == "method"
            values = self._result(holder, ()) if is_property else ()
            return union(self._ask(self._member, value, name) for value in values) or UNKNOWN
        ancestors = self.ancestors(holder)
        for ancestor in ancestors[holder.kind == "parent" :]:
            if ancestor.path and (found := self._own(ancestor, name)):
                return found
        if holder.kind == "symbol" and name == "new" and family_of(holder.path) == "ruby":
            return (holder,)
        if name in self._file(holder.path).dialect.unwrapping:
            return OUTSIDE
        beyond = {ancestor.kind for ancestor in ancestors if not ancestor.path}
        return OUTSIDE if holder.kind == "parent" and beyond == {"outside"} else UNKNOWN

    def _own(self, holder: Meaning, name: str) -> Meanings:
        """Returns a member that a type declares itself, and does not inherit."""
        path, file = holder.path, self._file(holder.path)
        owner = file.symbols[holder.scope]
        if name == owner.name:
            return ()
        inside = [i for i in file.named.get(name, ()) if file.symbols[i].parent == holder.scope]
        if inside and owner.kind not in CALLABLE:
            found = symbols(path, file.chosen(inside))
        else:
            found = self._beside(holder, path, name)
        if not found and file.family in _SPREAD_OUT:
            others = self._names.defining(name)
            if len(others) > 4:
                others = [other for other in others if other in self._mentioning(owner.name)]
            home = self._names.home(path)
            others = [
                other for other in others if other != path and self._names.home(other) == home
            ]
            found = union(self._beside(holder, other, name) for other in others)
        if (holder.scope, name) in file.bindings and owner.kind in TYPES:
            field = Meaning("variable", path, holder.scope, name)
            if not found or file.family in ("rust", "jvm"):  # where a method may have its name
                found += (field,)
        return found

    def _beside(self, holder: Meaning, path: str, name: str) -> Meanings:
        """Returns the members that are declared outside their type's body."""
        file, owner = self._file(path), self._file(holder.path).symbols[holder.scope]
        found = []
        for index in file.named.get(name, ()):
            symbol = file.symbols[index]
            if symbol.owner != owner.name or family_of(holder.path) != file.family:
                continue
            if path == holder.path and symbol.parent == owner.parent:
                found.append(index)
            elif file.family in _SPREAD_OUT:
                named = self._ask(self._type_named, path, symbol.parent, (owner.name,))
                if holder._replace(kind="symbol") in named:
                    found.append(index)
        return symbols(path, file.chosen(found))

    def ancestors(self, type_: Meaning) -> Meanings:
        return self._ask(self._ancestors, type_.path, type_.scope)

    def _ancestors(self, path: str, index: int) -> Meanings:
        """Returns a type and its ancestors, each after all that inherit from it."""
        order: dict[Meaning, None] = {}
        waiting = [Meaning("symbol", path, index)]
        for _ in range(_MAX_ANCESTORS):
            if waiting:
                at = waiting.pop()
                if not order or at != next(iter(order)):
                    order.pop(at, None)
                    order[at] = None
                    waiting += self._ask(self._bases, at.path, at.scope)[::-1] if at.path else ()
        return tuple(order)

    def _bases(self, path: str, index: int) -> Meanings:
        symbol = self._file(path).symbols[index]
        written = [option for base in symbol.bases for option in types(base)]
        if symbol.kind == "type" and not written and " = " in symbol.signature:
            # An alias has the members of the type that it names.
            written += types(symbol.signature.rpartition(" = ")[2])[:1]
        return union(self._ask(self._type_named, path, symbol.parent, w.names) for w in written)
