(file_scoped_namespace_declaration name: (_) @package)
(namespace_declaration name: (_) @package)
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @struct
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(delegate_declaration name: (_) @name) @type
(method_declaration returns: (_) @returns name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(local_function_statement type: (_) @returns name: (_) @name) @function
(property_declaration type: (_) @returns name: (_) @name value: (arrow_expression_clause) @body) @method
(property_declaration
  type: (_) @returns
  name: (_) @name
  accessors: (accessor_list (accessor_declaration body: (_))) @body) @method
(field_declaration
  (modifier "const")
  (variable_declaration (variable_declarator name: (_) @name))) @constant
(attribute_list) @attribute
[(comment) (documentation_comment)] @comment
(base_list [(identifier) (qualified_name) (generic_name)] @base)
["if" "for" "foreach" "while" "case" "catch" "&&" "||" "??" (conditional_expression)] @branch
(switch_expression (switch_expression_arm) @branch . (switch_expression_arm))

(using_directive name: (_) @alias [(identifier) (qualified_name) (generic_name)] @import.module)
(using_directive !name [(identifier) (qualified_name)] @import.all)
(using_directive "global") @passed_on

(invocation_expression function: (_) @callee) @call
(object_creation_expression type: (_) @callee) @call
