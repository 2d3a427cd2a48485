"""The languages of which only the symbols are read."""

import pytest

from memsync.code.extract import extract
from memsync.code.languages import language_of

# By suffix: a file, and its symbols' kinds, names and lines.
SAMPLES = {
    "clj": (
        """\
(ns db.pool)
(def limit 5)
;; Opens one.
(defn open [n]
  n)
(defmacro log [a] a)
(defrecord Pool [size])
(defprotocol Sized)
""",
        "constant limit 2-2, function open 4-5, macro log 6-6, struct Pool 7-7, "
        "interface Sized 8-8",
    ),
    "dart": (
        """\
const limit = 5;
/// Opens one.
Pool open(int n) {
  return Pool(n);
}
class Pool {
  Pool(this.n);
  Pool.empty() {}
  int get size => 1;
  void grow() {
  }
  void close();
}
mixin Logs {}
enum Color { red }
extension Big on Pool { void big() {} }
typedef Id = int;
""",
        "constant limit 1-1, function open 3-5, class Pool 6-13, method Pool.Pool 7-7, "
        "method Pool.empty 8-8, method Pool.size 9-9, method Pool.grow 10-11, "
        "method Pool.close 12-12, trait Logs 14-14, enum Color 15-15, method Pool.big 16-16, "
        "type Id 17-17",
    ),
    "erl": (
        """\
-module(pool).
-define(LIMIT, 5).
-record(pool, {size}).
-type id() :: integer().
%% Opens one.
open(0) -> none;
open(N) ->
    N.
""",
        "macro LIMIT 2-2, struct pool 3-3, type id 4-4, function open 6-8",
    ),
    "ex": (
        """\
defmodule Db.Pool do
  @doc "Opens one."
  def open(n) when n > 0 do
    n
  end
  defp grow(n), do: n
  def size, do: 1
  defmacro log(a), do: a
end
""",
        "module Db.Pool 1-9, function Db.Pool.open 2-5, function Db.Pool.grow 6-6, "
        "function Db.Pool.size 7-7, macro Db.Pool.log 8-8",
    ),
    "f90": (
        """\
module db
  type pool
    integer :: n
  end type
contains
  subroutine grow(p)
  end subroutine
  function size(p)
  end function
end module
""",
        "module db 1-10, struct db.pool 2-4, function db.grow 6-7, function db.size 8-9",
    ),
    "graphql": (
        """\
type Pool {
  size: Int
}
interface Sized { size: Int }
enum Color { RED }
input New { a: Int }
query Open { pool }
""",
        "struct Pool 1-3, interface Sized 4-4, enum Color 5-5, struct New 6-6, function Open 7-7",
    ),
    "hs": (
        """\
module Pool where
data Pool = Pool Int
newtype Id = Id Int
type Name = String
class Sized a where
  size :: a -> Int
-- | Opens one.
open :: Int -> Pool
open 0 = Pool 1
open n =
  Pool n
limit = 5
""",
        "type Pool 2-2, type Id 3-3, type Name 4-4, trait Sized 5-6, method Sized.size 6-6, "
        "function open 8-11, constant limit 12-12",
    ),
    "jl": (
        """\
module Db
const LIMIT = 5
struct Pool{T} <: Sized
  size::Int
end
"Opens one."
function open(n::Int)::Pool
  n
end
grow(p) = p
macro log(a) end
abstract type Sized end
function Base.size(p::T) where T end
end
""",
        "module Db 1-14, constant Db.LIMIT 2-2, struct Db.Pool 3-5, function Db.open 7-9, "
        "function Db.grow 10-10, macro Db.log 11-11, type Db.Sized 12-12, "
        "function Db.size 13-13",
    ),
    "lua": (
        """\
local LIMIT = 5
-- Opens one.
local function open(n)
  return n
end
function Pool:get() end
function Pool.new() end
Pool.close = function() end
local f = function() end
""",
        "constant LIMIT 1-1, function open 3-5, method Pool.get 6-6, method Pool.new 7-7, "
        "method Pool.close 8-8, function f 9-9",
    ),
    "m": (
        """\
@interface Pool : NSObject
- (void)grow;
@end
@implementation Pool
// Opens one.
+ (id)open:(int)n with:(int)m {
  return nil;
}
@end
@protocol Sized
@end
int main() { return 0; }
""",
        "class Pool 1-3, method Pool.grow 2-2, class Pool 4-9, method Pool.open 6-8, "
        "interface Sized 10-11, function main 12-12",
    ),
    "ml": (
        """\
type pool = { size : int }
let limit = 5
(** Opens one. *)
let open_pool n =
  let m = n in { size = m }
module Db = struct
  let close = fun p -> ()
end
module type S = sig val f : int end
""",
        "type pool 1-1, constant limit 2-2, function open_pool 4-5, module Db 6-8, "
        "function Db.close 7-7, interface S 9-9",
    ),
    "pl": (
        """\
package Db::Pool;
# Opens one.
sub open_pool {
  return 1;
}
""",
        "function open_pool 3-5",
    ),
    "proto": (
        """\
syntax = "proto3";
package db.v1;
// Holds things.
message Pool {
  int32 size = 1;
}
enum Color { RED = 0; }
service Pools {
  rpc Open(Pool) returns (Pool);
}
""",
        "struct Pool 4-6, enum Color 7-7, interface Pools 8-10, method Pools.Open 9-9",
    ),
    "ps1": (
        """\
# Opens one.
function Open-Pool($n) {
  $n
}
class Pool {
  [void] Grow() {}
}
enum Color { Red }
""",
        "function Open-Pool 2-4, class Pool 5-7, method Pool.Grow 6-6, enum Color 8-8",
    ),
    "r": (
        """\
LIMIT <- 5
#' Opens one.
open_pool <- function(n) {
  m <- n
}
close_pool = function(p) p
""",
        "constant LIMIT 1-1, function open_pool 3-5, function close_pool 6-6",
    ),
    "scala": (
        """\
object Db {
  val limit = 5
  /** Opens one. */
  def open(n: Int): Pool =
    new Pool(n)
}
class Pool(n: Int)
trait Sized { def size: Int }
enum Color { case Red }
type Id = Int
""",
        "class Db 1-6, constant Db.limit 2-2, method Db.open 4-5, class Pool 7-7, "
        "trait Sized 8-8, method Sized.size 8-8, enum Color 9-9, type Id 10-10",
    ),
    "sh": (
        """\
LIMIT=5
# Opens one.
open_pool() {
  local n=1
}
function close { :; }
export HOME_DIR=/a
""",
        "constant LIMIT 1-1, function open_pool 3-5, function close 6-6, constant HOME_DIR 7-7",
    ),
    "sol": (
        """\
contract Pool is Base {
  struct Item { uint id; }
  event Opened(uint n);
  /// Opens one.
  function open(uint n) public {
  }
  modifier only() { _; }
}
interface Sized {}
library Math {}
""",
        "class Pool 1-8, struct Pool.Item 2-2, type Pool.Opened 3-3, method Pool.open 5-6, "
        "method Pool.only 7-7, interface Sized 9-9, class Math 10-10",
    ),
    "sql": (
        """\
-- Holds things.
CREATE TABLE db.pools (
  id int
);
CREATE VIEW big AS SELECT 1;
CREATE FUNCTION grow(n int) RETURNS int AS $$ SELECT 1 $$ LANGUAGE sql;
CREATE TYPE color AS ENUM ('red');
CREATE INDEX by_id ON pools (id);
""",
        "struct pools 2-4, struct big 5-5, function grow 6-6, type color 7-7",
    ),
    "tf": (
        """\
variable "limit" {}
# Holds things.
resource "aws_s3_bucket" "pool" {
  tags { a = 1 }
}
module "db" {}
locals {
  size = 1
}
""",
        "constant limit 1-1, struct pool 3-5, struct db 6-6, constant size 8-8",
    ),
    "zig": (
        """\
const limit = 5;
pub const Pool = struct {
    /// Opens one.
    pub fn open(n: u8) Pool {
        return n;
    }
};
const Color = enum { red };
fn main() void {}
""",
        "constant limit 1-1, struct Pool 2-7, method Pool.open 4-6, enum Color 8-8, "
        "function main 9-9",
    ),
}


@pytest.mark.parametrize("suffix", SAMPLES)
def test_symbols_have_their_kinds_names_and_lines(suffix):
    text, expected = SAMPLES[suffix]
    facts = extract(language_of(f"a.{suffix}"), text.encode())
    found = [f"{s.kind} {s.qualified} {s.start_line}-{s.end_line}" for s in facts.symbols]
    assert found == expected.split(", ")
    assert not facts.has_errors
    assert not any(symbol.complexity for symbol in facts.symbols)
