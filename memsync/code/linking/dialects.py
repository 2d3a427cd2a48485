"""Each language family's rules for what a name refers to."""

import builtins
from typing import NamedTuple


class Dialect(NamedTuple):
    builtin: frozenset[str] = frozenset()
    own: tuple[str, ...] = ("this",)  # the words for the object that a method is called on
    parent: str = "super"
    implicit: bool = True  # whether a method sees its type's members without such a word
    reexports_imports: bool = False  # whether other files can take what a file merely imports
    packaged: bool = False  # whether the files of a package see each other
    global_types: bool = False  # whether a type is seen from everywhere, once loaded or included
    overloads: bool = False  # whether functions of one name are told apart by their arguments
    constructors: tuple[str, ...] = ()  # besides the name of the type itself
    unwrapping: frozenset[str] = frozenset()  # methods that give what they are called on


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DIALECTS = {
    "python": Dialect(
        frozenset(vars(builtins)),
        ("self",),
        implicit=False,
        reexports_imports=True,
        constructors=("__init__", "__new__", "__post_init__"),
    ),
    "script": Dialect(
        _words(
            """Array ArrayBuffer BigInt Blob Boolean Buffer Date Error File FormData Function
            Headers Intl JSON Map Math Number Object Promise Proxy RangeError ReadableStream Record
            Reflect RegExp Request Response Set String Symbol TextDecoder TextEncoder TypeError URL
            URLSearchParams Uint8Array WeakMap WeakSet atob btoa clearInterval clearTimeout console
            crypto decodeURI decodeURIComponent document encodeURI encodeURIComponent fetch import
            isFinite isNaN parseFloat parseInt process queueMicrotask require setInterval
            setTimeout structuredClone window bigint boolean number string
            afterAll afterEach beforeAll beforeEach describe expect it jest test vi"""
        ),
        implicit=False,
        constructors=("constructor",),
    ),
    "go": Dialect(
        _words(
            """append bool byte cap clear close complex copy delete error float32 float64 int int8
            int16 int32 int64 len make max min new panic print println recover rune string uint
            uint8 uint16 uint32 uint64 uintptr"""
        ),
        (),
        parent="",
        implicit=False,
        packaged=True,
    ),
    "rust": Dialect(
        _words(
            """Box Clone Default Err From Into None Ok Option Result Some String Vec alloc bool char
            core drop f32 f64 i8 i16 i32 i64 i128 isize std str u8 u16 u32 u64 u128 usize assert
            assert_eq assert_ne cfg concat debug_assert debug_assert_eq eprintln format matches
            panic print println todo unimplemented unreachable vec write writeln"""
        ),
        ("self",),
        parent="",
        implicit=False,
        reexports_imports=True,
        unwrapping=_words("unwrap expect as_ref as_mut clone borrow borrow_mut map_err context"),
    ),
    "jvm": Dialect(
        _words(
            """Boolean Byte Character Class Double Enum Exception Float IllegalArgumentException
            IllegalStateException Integer Iterable Long Math Number Object RuntimeException Short
            String StringBuilder System Thread Throwable"""
        ),
        packaged=True,
        overloads=True,
        constructors=("constructor",),
    ),
    "csharp": Dialect(
        _words("Console Math String nameof string"), parent="base", packaged=True, overloads=True
    ),
    "swift": Dialect(
        _words("String print"), ("self",), packaged=True, overloads=True, constructors=("init",)
    ),
    "c": Dialect(_words("std"), parent="", global_types=True, overloads=True),
    "ruby": Dialect(
        _words("puts raise require"), ("self",), global_types=True, constructors=("initialize",)
    ),
    "php": Dialect(
        own=("$this", "self", "static"),
        parent="parent",
        implicit=False,
        packaged=True,
        constructors=("__construct",),
    ),
}
