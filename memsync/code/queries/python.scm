(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(type_alias_statement . (type [(identifier) @name (generic_type . (identifier) @name)])) @type
(module (assignment left: (identifier) @name) @constant)
(module (assignment left: (pattern_list (identifier) @name)) @constant)
(module (if_statement (block (assignment left: (identifier) @name) @constant)))
(module (try_statement (block (assignment left: (identifier) @name) @constant)))
(module (_ (else_clause (block (assignment left: (identifier) @name) @constant))))
(decorated_definition definition: (_) @inner) @wrapper
(decorator) @attribute
(comment) @comment
(module . (comment)* . (string) @doc)
(function_definition body: (block . (string) @doc))
(class_definition body: (block . (string) @doc))
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
["if" "elif" "for" "while" "except" "case" "and" "or"] @branch

(import_statement name: (dotted_name) @import.root)
(import_statement name: (aliased_import name: (_) @import.root alias: (_) @alias))
(import_from_statement module_name: (_) @from) @import
(future_import_statement "__future__" @from) @import
(import_from_statement name: (dotted_name) @import.member)
(future_import_statement name: (dotted_name) @import.member)
(import_from_statement name: (aliased_import name: (_) @import.member alias: (_) @alias))
(wildcard_import) @import.all
(try_statement) @kept

(call function: (_) @callee) @call
(decorator [(identifier) (attribute)] @callee @call)

(assignment left: [(identifier) (attribute)] @binding type: (_)? @type right: (_)? @value)
(named_expression name: (_) @binding value: (_) @value)
(as_pattern . (_) @value alias: (as_pattern_target (identifier) @binding))
(typed_parameter . (identifier) @binding type: (_) @type)
(typed_default_parameter name: (_) @binding type: (_) @type)
(default_parameter name: (identifier) @binding)
(parameters (identifier) @binding)
(lambda_parameters (identifier) @binding)
(for_statement left: (identifier) @binding)
(for_in_clause left: (identifier) @binding)
(pattern_list (identifier) @binding)
; A loop's keyword stands for the type of its variable, and `return` for the function's result.
(for_statement left: (identifier) @binding "in" @type right: [(identifier) (attribute) (call)] @value)
(return_statement "return" @binding [(identifier) (call)] @value)
