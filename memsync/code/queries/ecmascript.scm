; What JavaScript and TypeScript share.
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(method_definition name: (_) @name) @method
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)] @code) @function
(variable_declarator name: (identifier) @name value: (class) @code) @class
(pair
  key: [(property_identifier) (string)] @name
  value: [(arrow_function) (function_expression)] @code) @method
(export_statement "default" @name value: [(arrow_function) (function_expression)] @code) @function
(export_statement "default" @name value: (class) @code) @class
(export_statement "default" @name value: [(object) (call_expression)]) @constant
(program (lexical_declaration (variable_declarator name: (identifier) @name) @constant))
(program (variable_declaration (variable_declarator name: (identifier) @name) @constant))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name @export) @constant))
(export_statement (variable_declaration (variable_declarator name: (identifier) @name @export) @constant))
(export_statement declaration: (_) @inner) @wrapper
(lexical_declaration . (variable_declarator) @inner .) @wrapper
(variable_declaration . (variable_declarator) @inner .) @wrapper
(decorator) @attribute
(comment) @comment
["if" "for" "while" "case" "catch" "&&" "||" "??" (ternary_expression)] @branch

(import_statement source: (_) @from) @import
(import_statement . source: (_) @import.module)
(import_clause (identifier) @import.default)
(namespace_import (identifier) @import.namespace)
(import_specifier name: (_) @import.member alias: (_)? @alias)
(export_statement source: (_) @from) @import @passed_on
(export_statement "*" @import.all)
(namespace_export (_) @import.namespace)
(export_specifier name: (_) @import.member @export alias: (_)? @alias) @passed_on
(export_statement value: (identifier) @import.main @export)
(export_statement "default" declaration: (_ name: (_) @import.main))
(variable_declarator
  name: (identifier) @alias
  value: [
    (call_expression function: (identifier) @_load arguments: (arguments . (string) @import.module))
    (await_expression
      (call_expression function: (import) @_load arguments: (arguments . (string) @import.module)))
  ]
  (#any-of? @_load "require" "import"))
(variable_declarator
  name: (identifier) @alias
  value: (member_expression
    object: (call_expression function: (identifier) @_load arguments: (arguments . (string) @from))
    property: (_) @import.member)
  (#eq? @_load "require")) @import
(variable_declarator
  name: (object_pattern)
  value: [
    (call_expression function: (identifier) @_load arguments: (arguments . (string) @from))
    (await_expression
      (call_expression function: (import) @_load arguments: (arguments . (string) @from)))
  ]
  (#any-of? @_load "require" "import")) @import
(call_expression
  function: [(identifier) (import)] @_load
  arguments: (arguments . (string) @import.module)
  (#any-of? @_load "require" "import"))

(call_expression function: (_) @callee) @call
(new_expression constructor: (_) @callee) @call

(variable_declarator name: (identifier) @binding value: (_)? @value)
(assignment_expression left: (member_expression object: (this)) @binding right: (_) @value)
(assignment_expression left: (identifier) @binding right: (new_expression) @value)
(arrow_function parameter: (identifier) @binding)
(for_in_statement left: (identifier) @binding)
(shorthand_property_identifier_pattern) @binding @import.picked
(pair_pattern key: (_) @import.picked value: (identifier) @alias @binding)
(array_pattern (identifier) @binding)
; A loop's keyword stands for the type of its variable, and `return` for the function's result.
(for_in_statement left: (identifier) @binding "of" @type right: (_) @value)
(return_statement "return" @binding [(new_expression) (this)] @value)
(pair_pattern value: (identifier) @binding)
