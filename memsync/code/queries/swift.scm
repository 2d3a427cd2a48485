(class_declaration declaration_kind: "extension" name: (_) @name) @scope
(class_declaration declaration_kind: "struct" name: (_) @name) @struct
(class_declaration declaration_kind: "enum" name: (_) @name) @enum
(class_declaration name: (_) @name) @class
(protocol_declaration name: (_) @name) @interface
(typealias_declaration "typealias" . (_) @name) @type
(function_declaration "func" . _ @name "->" . (_) @returns) @function
(function_declaration "func" . _ @name) @function
(protocol_function_declaration "func" . _ @name "->" . (_) @returns) @function
(protocol_function_declaration "func" . _ @name) @function
(init_declaration "init" @name) @method
(property_declaration name: (pattern (simple_identifier) @name) computed_value: (_) @body) @function
(source_file (property_declaration name: (pattern (simple_identifier) @name)) @constant)
(attribute) @attribute
[(comment) (multiline_comment)] @comment
(inheritance_specifier) @base
[
  (if_statement) (guard_statement) (for_statement) (while_statement) (repeat_while_statement)
  (catch_block) (ternary_expression) (conjunction_expression) (disjunction_expression)
  (nil_coalescing_expression)
] @branch
(switch_entry "case" @branch)

(import_declaration (identifier) @import.module)

(call_expression . (_) @callee) @call
(constructor_expression constructed_type: (_) @callee) @call
