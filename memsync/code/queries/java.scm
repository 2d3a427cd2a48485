(package_declaration [(identifier) (scoped_identifier)] @package)
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(method_declaration type: (_) @returns name: (_) @name) @method
(annotation_type_element_declaration type: (_) @returns name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(compact_constructor_declaration name: (_) @name) @method
(field_declaration
  (modifiers "static" "final")
  declarator: (variable_declarator name: (_) @name)) @constant
(constant_declaration declarator: (variable_declarator name: (_) @name)) @constant
[(annotation) (marker_annotation)] @attribute
[(line_comment) (block_comment)] @comment
(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))
["if" "for" "while" "case" "catch" "&&" "||" (ternary_expression)] @branch

(import_declaration (scoped_identifier) @import.path .)
(import_declaration [(identifier) (scoped_identifier)] @import.all (asterisk))

(method_invocation name: (_) @name) @call
(object_creation_expression type: (_) @callee) @call
(method_reference (identifier) @name .) @call

(formal_parameter type: (_) @type name: (_) @binding)
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @binding))
(local_variable_declaration
  type: (_) @type
  declarator: (variable_declarator name: (_) @binding)
  (#not-eq? @type "var"))
(variable_declarator name: (_) @binding value: (_) @value)
(enhanced_for_statement type: (_) @type name: (_) @binding)
(resource type: (_) @type name: (_) @binding)
(catch_formal_parameter (catch_type . (_) @type) name: (_) @binding)
(instanceof_expression right: (_) @type name: (_) @binding)
(lambda_expression parameters: (identifier) @binding)
