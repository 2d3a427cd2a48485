"""The languages that are read in full, each on a file with most of its forms."""

import pytest

from memsync.code.extract import extract
from memsync.code.languages import language_of

# By suffix: a file; its symbols (`+` if exported) with lines and complexity; and its calls.
SAMPLES = {
    "c": (
        """\
/* Pools. */

#include <stdio.h>
#include "pool.h"
#define LIMIT 5
#define MAX(a, b) ((a) > (b) ? (a) : (b))
static const int sizes[] = {1};
typedef struct pool { int size; } pool_t;
enum color { RED };
typedef int (*callback)(int);
int close_pool(pool_t *p);
/** Opens one. */
static pool_t *open_pool(int n) {
  if (n && LIMIT) p->grow(n);
  return make(n);
}
""",
        "+constant LIMIT 5-5 0, +macro MAX 6-6 1, constant sizes 7-7 0, +struct pool_t 8-8 0, "
        "+struct pool 8-8 0, +enum color 9-9 0, +type callback 10-10 0, "
        "+function close_pool 11-11 0, function open_pool 13-16 3",
        "p grow 14, make 15",
    ),
    "cpp": (
        """\
#include "pool.h"
using std::string;
namespace db {
constexpr int kLimit = 5;
/// Holds things.
template <typename T>
class Pool : public Base<T> {
 public:
  Pool();
  ~Pool() {}
  T& get(int n) const { return n ? items.at(n) : *new Item(n); }
  bool operator==(const Pool& o) const;
 private:
  void grow();
};
template <typename T> void Pool<T>::grow() { std::sort(a); make<T>(1); }
using Id = int;
}
int* a::B::c() { return 0; }
""",
        "+module db 3-18 0, +constant db.kLimit 4-4 0, +class db.Pool 6-15 0, "
        "+method Pool.Pool 9-9 0, +method Pool.~Pool 10-10 1, +method Pool.get 11-11 2, "
        "+method Pool.operator== 12-12 0, method Pool.grow 14-14 0, +method Pool.grow 16-16 1, "
        "+type db.Id 17-17 0, +method B.c 19-19 1",
        "items at 11, Item 11, std sort 16, make 16",
    ),
    "cs": (
        """\
using System.Text;
using Json = System.Text.Json;
using static System.Math;
namespace App.Db;
/// <summary>Holds things.</summary>
[Serializable]
public class Pool<T> : Base, IPool {
  public const int Limit = 5;
  public int Size { get; set; }
  public Pool(int n) { items = new List<T>(n); }
  public T Get(int n) => n > 0 && ok ? items?.Find<T>(n) : Make();
  void Grow() { int Local() { return 1; } foreach (var a in b) {} }
}
interface IPool { void Close(); }
public record Item(int Id);
enum Color { Red }
""",
        "+class Pool 6-13 0, +constant Pool.Limit 8-8 0, +method Pool.Pool 10-10 1, "
        "+method Pool.Get 11-11 3, method Pool.Grow 12-12 2, function Local 12-12 1, "
        "interface IPool 14-14 0, method IPool.Close 14-14 0, +class Item 15-15 0, "
        "enum Color 16-16 0",
        "List 10, () Find 11, Make 11",
    ),
    "go": (
        """\
// Copyright x

// Package a does.
package a
import ( "fmt"; x "a/b"; _ "c" )
const (
	// A is.
	A = iota
	b, C = 1, 2
)
var V = New()
// Pool holds.
type Pool[T any] struct {
	*Base
	conn, d *x.Conn
}
type (
	I interface { io.Reader; Get(k string) error }
)
func (p *Pool[T]) Get(k string) (*T, error) {
	c, err := x.Dial(k)
	q := &Pool{a: 1}
	if err != nil && c { fmt.Println(p.conn.Do(1).Err()) }
}
""",
        "+constant A 8-8 0, constant b 9-9 0, +constant C 9-9 0, +constant V 11-11 0, "
        "+struct Pool 13-16 0, +interface I 18-18 0, +method I.Get 18-18 0, "
        "+method Pool.Get 20-24 3",
        "New 11, x Dial 21, Pool 22, fmt Println 23, p.conn Do 23, p.conn.Do() Err 23",
    ),
    "java": (
        """\
package a.b;
import a.b.C;
import static a.b.D.e;
import a.c.*;
/** Doc. */
@Deprecated
public class A<T> extends B<T> implements I, J {
  public static final int N = 1;
  private Conn conn;
  A(int x) { this.conn = new Conn<>(x); }
  @Override
  public List<T> get(String k) throws E {
    var c = new C();
    return k != null && ok ? conn.run(k).map(A::f) : e();
  }
  interface I { void m(); }
}
""",
        "+class A 6-17 0, +constant A.N 8-8 0, method A.A 10-10 1, +method A.get 11-15 3, "
        "interface A.I 16-16 0, method I.m 16-16 0",
        "Conn 10, C 13, conn run 14, conn.run() map 14, A f 14, e 14",
    ),
    "js": (
        """\
const fs = require("fs");
exports.f = function (a) {};
X.prototype.g = function () {};
app.use = function use() {};
function h() {}
class A extends B { x = () => 1; #y() {} }
module.exports = { h, k: A, z() {} };
export default function () {}
""",
        "+function f 2-2 1, method X.g 3-3 1, method app.use 4-4 1, +function h 5-5 1, "
        "+class A 6-6 0, +method A.x 6-6 1, method A.#y 6-6 1, +function z 7-7 1, "
        "+function default 8-8 1",
        "require 1",
    ),
    "kt": (
        """\
package app.db
import app.base.Base
import app.base.Unused as Other
import app.all.*
const val LIMIT = 5
/** Holds things. */
@Singleton
class Pool(val n: Int) : Base(n), Sized {
  constructor() : this(1)
  fun get(n: Int): Item? {
    if (n > 0 && ok) return items?.find(n) { it }.first()
    return when (n) { 1 -> Item(n) else -> null }
  }
  private fun grow() = Unit
  companion object { fun open() = Pool(1) }
}
interface Sized { fun size(): Int }
enum class Color { RED }
object Registry
fun Item.label(): String = "a"
typealias Id = Int
""",
        "+constant LIMIT 5-5 0, +class Pool 7-16 0, +method Pool.constructor 9-9 0, "
        "+method Pool.get 10-13 4, method Pool.grow 14-14 1, +method Pool.open 15-15 1, "
        "+interface Sized 17-17 0, +method Sized.size 17-17 0, +enum Color 18-18 0, "
        "+class Registry 19-19 0, +method Item.label 20-20 1, +type Id 21-21 0",
        "items find 11, items.find() first 11, Item 12, Pool 15",
    ),
    "php": (
        """\
<?php
namespace App\\Db;
use App\\Base\\Base;
use App\\Items\\{Item, Unused as Other};
use function App\\make;
require_once 'boot.php';
const LIMIT = 5;
/** Holds things. */
#[Service]
class Pool extends Base implements Sized {
  use Logs;
  const SIZE = 1;
  public function get(int $n): ?Item {
    if ($n > 0 && $ok) return $this->items?->find($n)->first();
    return Item::of(new Item($n), make());
  }
  private function grow() {}
}
interface Sized { function size(); }
trait Logs {}
enum Color {}
function open() {}
""",
        "+constant LIMIT 7-7 0, +class Pool 9-18 0, +constant Pool.SIZE 12-12 0, "
        "+method Pool.get 13-16 3, method Pool.grow 17-17 1, +interface Sized 19-19 0, "
        "+method Sized.size 19-19 0, +trait Logs 20-20 0, +enum Color 21-21 0, "
        "+function open 22-22 1",
        "$this->items find 14, $this->items->find() first 14, Item of 15, Item 15, make 15",
    ),
    "py": (
        '''\
#!/usr/bin/env python
# Copyright me
"""Pools of things."""
from __future__ import annotations
from ..a import b as c, d
import a.b, os, a.b as e
from . import *
LIMIT: int = 5
A, B = 1, 2
# The pool.
@register
class Pool(Base, t.Generic[T], metaclass=M):
    """Holds things."""
    size: int
    @cached(1)
    async def get(
        self, key: str,  # which
        n=2,
    ) -> Thing:
        # note
        """Get one."""
        self.conn = await connect(key)
        x = d or c
        with open(key) as f:
            if key and n:
                return self.conn.cursor(1, "(").fetch().one()
        def inner(): return ",".join(x)
''',
        "+constant LIMIT 8-8 0, +constant A 9-9 0, +constant B 9-9 0, +class Pool 11-27 0, "
        "+method Pool.get 15-27 4, function inner 27-27 1",
        "register 11, cached 15, connect 22, open 24, self.conn cursor 26, "
        'self.conn.cursor() fetch 26, self.conn.cursor().fetch() one 26, "" join 27',
    ),
    "rb": (
        """\
# frozen_string_literal: true

require "json"
require_relative "base"
module Db
  LIMIT = 5
  # Holds things.
  class Pool < Base
    include Enumerable
    def self.open(n) = new(n)
    def empty?
      return Item.new(1).save! if size > 0 && ok
      items&.first
    end
    private
    def grow; end
  end
end
""",
        "+module Db 5-18 0, +constant Db.LIMIT 6-6 0, +class Db.Pool 8-17 0, "
        "+method Pool.open 10-10 1, +method Pool.empty? 11-14 3, method Pool.grow 16-16 1",
        "require 3, require_relative 4, include 9, new 10, size 12, ok 12, Item new 12, "
        "Item.new() save! 12, items 13, items first 13",
    ),
    "rs": (
        """\
//! Crate doc.
#![allow(x)]
use a::b::{c as d, e::*, self, f::{G, h}};
pub use x::Y;
mod x;
/// Pool doc.
#[derive(Debug)]
pub struct Pool<T> { pub conn: Conn }
struct U(u8);
pub const N: usize = 1;
impl<'a, T> Tr<T> for &'a Pool<T> {
    /// Gets.
    fn get(&self, k: &str) -> Result<T> {
        let mut c = Conn::<T>::new(k)?;
        let p = Pool { conn: 1 };
        let z = a < b;
        match k { 1 => println!("{}", d(1)), _ => self.conn
            // why
            .run(|| 1).await?.parse::<Vec<u8>>() }
    }
}
pub trait Tr: Send { fn get(&self); }
macro_rules! m { () => {} }
mod tests { fn t() {} }
""",
        "+struct Pool 7-8 0, struct U 9-9 0, +constant N 10-10 0, +method Pool.get 13-20 2, "
        "+trait Tr 22-22 0, +method Tr.get 22-22 0, macro m 23-23 1, module tests 24-24 0, "
        "function tests.t 24-24 1",
        "Conn new 14, Pool 15, println 17, d 17, self.conn run 19, self.conn.run() parse 19",
    ),
    "swift": (
        """\
import Foundation
import struct Db.Item
public let limit = 5
/// Holds things.
@MainActor
public class Pool: Base, Sized {
  init(n: Int) { self.items = Store(n) }
  public func get(_ n: Int) -> Item? {
    guard n > 0 && ok else { return nil }
    return items.find(n) { $0 }.first()
  }
  var size: Int { items.count() }
}
struct Item {}
enum Color { case red }
protocol Sized { func size() -> Int }
extension Item: Sized { func size() -> Int { if a { 1 } else { 2 } } }
typealias Id = Int
""",
        "+constant limit 3-3 0, +class Pool 5-13 0, +method Pool.init 7-7 1, "
        "+method Pool.get 8-11 3, +method Pool.size 12-12 1, +struct Item 14-14 0, "
        "+enum Color 15-15 0, +interface Sized 16-16 0, +method Sized.size 16-16 0, "
        "+method Item.size 17-17 2, +type Id 18-18 0",
        "Store 7, items find 10, items.find() first 10, items count 12",
    ),
    "tsx": (
        """\
/** Widgets. */

import React, { a as b, type T, unused } from "./a";
import * as ns from 'ns';
import "./side";
import q = require("q");
export { x as y } from "./x";
export * from "./all";
export * as all from "./all";
const { r, s: t } = require("./r"), u = require("u"), v = require("v").w;
export const LIMIT = 5, OTHER = 6;
/** Makes one. */
export const make = async <T,>(a: A, b?: B): Promise<T> => {
  const m = await import("m");
  import("n");
  return a?.b!.c<T>(1) ?? (await f(1)).g();
};
export const X = wrap(() => {
  if (a) new Foo(1).bar();
});
@Comp({})
export default class Pool<T> extends Base<T> implements I, J {
  private conn: Conn = new Conn(1);
  constructor(private readonly db: Db) { super(); this.x = new X() }
  /** Doc. */
  @dec()
  get(): void { return <Foo.Bar><div/><Baz/></Foo.Bar> }
  handle = (e) => this.db.run(e);
}
interface I extends K { m(a: string): void; p: P }
type Z = { a: 1 } | B;
export namespace N { export function f() {} }
const o = { m() {}, n: () => 1 };
export { o as p };
declare function g(): void;
""",
        "+constant LIMIT 11-11 0, +constant OTHER 11-11 0, +function make 13-17 2, "
        "+constant X 18-20 2, +class Pool 21-29 0, +method Pool.constructor 24-24 1, "
        "+method Pool.get 26-27 1, +method Pool.handle 28-28 1, interface I 30-30 0, "
        "method I.m 30-30 0, type Z 31-31 0, +module N 32-32 0, +function N.f 32-32 1, "
        "+constant o 33-33 0, +method o.m 33-33 1, +method o.n 33-33 1, function g 35-35 0",
        "require 10, require 10, require 10, import 14, import 15, a.b c 16, f 16, f() g 16, "
        "wrap 18, Foo 19, Foo() bar 19, Comp 21, Conn 23, super 24, X 24, dec 26, Foo Bar 27, "
        "Baz 27, this.db run 28",
    ),
}


def facts_of(suffix):
    return extract(language_of(f"a.{suffix}"), SAMPLES[suffix][0].encode())


@pytest.mark.parametrize("suffix", SAMPLES)
def test_symbols_have_their_kinds_lines_exports_and_complexity(suffix):
    found = [
        f"{'+' * s.exported}{s.kind} {s.qualified} {s.start_line}-{s.end_line} {s.complexity}"
        for s in facts_of(suffix).symbols
    ]
    assert found == SAMPLES[suffix][1].split(", ")


@pytest.mark.parametrize("suffix", SAMPLES)
def test_calls_have_their_receivers_and_lines(suffix):
    found = [f"{call.receiver} {call.name} {call.line}".strip() for call in facts_of(suffix).calls]
    assert found == SAMPLES[suffix][2].split(", ")


@pytest.mark.parametrize(
    ("suffix", "name", "signature", "doc", "bases"),
    [
        ("c", "open_pool", "static pool_t *open_pool(int n)", "Opens one.", ""),
        (
            "cpp",
            "Pool",
            "template <typename T> class Pool : public Base<T>",
            "Holds things.",
            "Base<T>",
        ),
        ("cs", "Pool", "public class Pool<T> : Base, IPool", "Holds things.", "Base IPool"),
        ("go", "Pool", "type Pool[T any] struct", "Pool holds.", "Base"),
        ("java", "A", "public class A<T> extends B<T> implements I, J", "Doc.", "B<T> I J"),
        ("js", "A", "class A extends B", "", "B"),
        ("kt", "Pool", "class Pool(val n: Int) : Base(n), Sized", "Holds things.", "Base Sized"),
        (
            "php",
            "Pool",
            "class Pool extends Base implements Sized",
            "Holds things.",
            "Base Sized Logs",
        ),
        (
            "py",
            "Pool",
            "class Pool(Base, t.Generic[T], metaclass=M)",
            "Holds things.",
            "Base t.Generic[T]",
        ),
        ("py", "get", "async def get(self, key: str, n=2) -> Thing", "Get one.", ""),
        ("rb", "Pool", "class Pool < Base", "Holds things.", "Base Enumerable"),
        ("rs", "Pool", "pub struct Pool<T>", "Pool doc.", "Tr<T>"),
        ("swift", "Pool", "public class Pool: Base, Sized", "Holds things.", "Base Sized"),
        ("tsx", "get", "get(): void", "Doc.", ""),
        ("tsx", "I", "interface I extends K", "", "K"),
    ],
)
def test_a_symbol_shows_its_header_prose_and_bases(suffix, name, signature, doc, bases):
    symbol = next(symbol for symbol in facts_of(suffix).symbols if symbol.name == name)
    assert (symbol.signature, symbol.doc, symbol.bases) == (signature, doc, tuple(bases.split()))


@pytest.mark.parametrize(
    ("suffix", "package", "doc"),
    [
        ("c", "", "Pools."),
        ("cs", "App.Db", ""),
        ("go", "a", "Package a does."),
        ("java", "a.b", ""),
        ("kt", "app.db", ""),
        ("php", "App\\Db", ""),
        ("py", "", "Pools of things."),
        ("rb", "", ""),
        ("rs", "", "Crate doc."),
        ("tsx", "", "Widgets."),
    ],
)
def test_a_files_prose_leaves_out_licences_and_pragmas(suffix, package, doc):
    assert facts_of(suffix)[1:3] == (package, doc)
