(package_clause (package_identifier) @package)
(function_declaration name: (_) @name result: (_)? @returns) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name
  result: (_)? @returns) @method
(method_elem name: (_) @name result: (_)? @returns) @method
(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @struct
(type_spec name: (_) @name type: (interface_type "{" @body)) @interface
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(source_file (const_declaration (const_spec (identifier) @name) @constant))
(source_file (var_declaration (var_spec (identifier) @name) @constant))
(source_file (var_declaration (var_spec_list (var_spec (identifier) @name) @constant)))
((type_declaration . [(type_spec) (type_alias)] @inner .) @wrapper (#match? @wrapper "^type +[^ (]"))
((const_declaration . (const_spec) @inner .) @wrapper (#match? @wrapper "^const +[^ (]"))
(var_declaration (var_spec) @inner) @wrapper
(comment) @comment
(type_spec type: (struct_type (field_declaration_list (field_declaration !name type: (_) @base))))
(type_spec type: (interface_type (type_elem . (_) @base .)))
["if" "for" "case" "&&" "||"] @branch

(import_spec name: (_)? @alias path: (_) @import.module)

(call_expression function: (_) @callee) @call
(composite_literal type: [(type_identifier) (qualified_type) (generic_type)] @callee) @call

(parameter_declaration name: (identifier) @binding type: (_) @type)
(field_declaration name: (field_identifier) @binding type: (_) @type)
(var_spec name: (identifier) @binding . type: (_) @type)
(var_spec . name: (identifier) @binding value: (expression_list . (_) @value))
(short_var_declaration
  left: (expression_list . (identifier) @binding)
  right: (expression_list . (_) @value))
(short_var_declaration left: (expression_list (_) . (identifier) @binding))
(range_clause left: (expression_list (identifier) @binding))
; A loop's keyword stands for the type of its variable.
(range_clause left: (expression_list (_) . (identifier) @binding) "range" @type right: (_) @value)
