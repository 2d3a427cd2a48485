(function_declaration name: [
  (identifier) @name
  (dot_index_expression table: (_) @owner field: (_) @name)
  (method_index_expression table: (_) @owner method: (_) @name)
]) @function
(assignment_statement
  (variable_list . name: [(identifier) @name (dot_index_expression table: (_) @owner field: (_) @name)])
  (expression_list . value: (function_definition) @code)) @function
(chunk (variable_declaration (assignment_statement (variable_list name: (identifier) @name)) @constant))
(variable_declaration (assignment_statement) @inner) @wrapper
(comment) @comment
