(call target: (identifier) @_word (arguments . (alias) @name) (do_block) @body
  (#any-of? @_word "defmodule" "defprotocol" "defimpl")) @module
(call
  target: (identifier) @_word
  (arguments . [
    (identifier) @name
    (call target: (identifier) @name)
    (binary_operator left: [(identifier) @name (call target: (identifier) @name)] operator: "when")
  ])
  (do_block)? @body
  (#any-of? @_word "def" "defp" "defdelegate" "defguard" "defguardp")) @function @clause
(call
  target: (identifier) @_word
  (arguments . [
    (identifier) @name
    (call target: (identifier) @name)
    (binary_operator left: (call target: (identifier) @name) operator: "when")
  ])
  (do_block)? @body
  (#any-of? @_word "defmacro" "defmacrop")) @macro @clause
((unary_operator operand: (call target: (identifier) @_word)) @attribute
  (#any-of? @_word "doc" "spec" "impl"))
(comment) @comment
