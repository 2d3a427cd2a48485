(package_header (identifier) @package)
(class_declaration "interface" (type_identifier) @name (class_body)? @body) @interface
(class_declaration (type_identifier) @name (enum_class_body) @body) @enum
(class_declaration (type_identifier) @name (class_body)? @body) @class
(object_declaration (type_identifier) @name (class_body)? @body) @class
(type_alias (type_identifier) @name) @type
(function_declaration
  receiver: (_)? @owner
  (simple_identifier) @name
  (function_value_parameters)
  [(user_type) (nullable_type) (function_type)]? @returns
  (function_body)? @body) @function
(secondary_constructor "constructor" @name "{"? @body) @method
(property_declaration (variable_declaration (simple_identifier) @name)
  (#not-match? @name "[a-z]")) @outside @constant
(source_file (property_declaration (variable_declaration (simple_identifier) @name)) @constant)
(annotation) @attribute
[(line_comment) (multiline_comment)] @comment
(delegation_specifier [(user_type) @base (constructor_invocation (user_type) @base)])
["if" "for" "while" "catch" "&&" "||" "?:" (when_condition)] @branch

(import_header (identifier) @import.all (wildcard_import))
(import_header (identifier) @import.path (import_alias (_) @alias)?)

(call_expression . (_) @callee) @call
