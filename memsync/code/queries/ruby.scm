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

; A method with no arguments is called by its name alone.
(body_statement (identifier) @bare)
(then (identifier) @bare)
(else (identifier) @bare)
(block_body (identifier) @bare)
(binary (identifier) @bare)
(unary (identifier) @bare)
(conditional (identifier) @bare)
(argument_list (identifier) @bare)
(interpolation (identifier) @bare)
(call receiver: (identifier) @bare)
(pair value: (identifier) @bare)
(assignment right: (identifier) @bare)
(if condition: (identifier) @bare)
(unless condition: (identifier) @bare)
(if_modifier (identifier) @bare)
(unless_modifier (identifier) @bare)

(method_parameters (identifier) @binding)
(block_parameters (identifier) @binding)
(lambda_parameters (identifier) @binding)
(destructured_parameter (identifier) @binding)
(optional_parameter name: (_) @binding)
(keyword_parameter name: (_) @binding)
(splat_parameter name: (_) @binding)
(hash_splat_parameter name: (_) @binding)
(block_parameter name: (_) @binding)
(exception_variable (identifier) @binding)
(left_assignment_list (identifier) @binding)
(assignment left: (identifier) @binding)
(operator_assignment left: (identifier) @binding)
(for pattern: (identifier) @binding)
