(method name: (_) @name body: (_)) @function
(method name: (_) @name "end" @body) @function
(singleton_method name: (_) @name) @method
(class name: [(constant) @name (scope_resolution name: (_) @name)]) @class
(module name: [(constant) @name (scope_resolution name: (_) @name)]) @module
(assignment left: (constant) @name) @constant
(call !receiver arguments: (argument_list . (method) @inner)) @wrapper
(comment) @comment
(superclass (_) @base)
(call !receiver method: (_) @_mixin arguments: (argument_list [(constant) (scope_resolution)] @base)
  (#any-of? @_mixin "include" "extend" "prepend"))
(body_statement (identifier) @hiding (#eq? @hiding "private"))
(body_statement (identifier) @showing (#any-of? @showing "public" "protected"))
["if" "unless" "elsif" "while" "until" "for" "when" "rescue" "&&" "||" "and" "or" (conditional) (in_clause)] @branch

(call !receiver method: (_) @_load arguments: (argument_list . (string) @import.module)
  (#any-of? @_load "require" "require_relative" "load"))

(call method: (_) @name) @call
