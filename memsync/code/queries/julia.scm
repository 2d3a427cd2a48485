(function_definition (signature [
  (call_expression . [(identifier) @name (field_expression (identifier) @name .)])
  (typed_expression . (call_expression . [(identifier) @name (field_expression (identifier) @name .)]))
  (where_expression . (call_expression . [(identifier) @name (field_expression (identifier) @name .)]))
]) (block)? @body) @function
(assignment . (call_expression . (identifier) @name)) @function
(macro_definition (signature (call_expression . (identifier) @name)) (block)? @body) @macro
(struct_definition (type_head [
  (identifier) @name
  (parametrized_type_expression . (identifier) @name)
  (binary_expression . [(identifier) @name (parametrized_type_expression . (identifier) @name)])
])) @struct
(abstract_definition (type_head [(identifier) @name (_ . (identifier) @name)])) @type
(module_definition name: (_) @name) @module
(const_statement (assignment . (identifier) @name)) @constant
[(line_comment) (block_comment)] @comment
