(function_definition
  type: (_)? @returns
  declarator: (reference_declarator (function_declarator declarator: (_) @name))) @function
(field_declaration type: (_) @returns declarator: [
  (function_declarator declarator: [(field_identifier) (operator_name)] @name)
  (pointer_declarator declarator: (function_declarator declarator: (field_identifier) @name))
  (reference_declarator (function_declarator declarator: [(field_identifier) (operator_name)] @name))
]) @method
(declaration declarator: (function_declarator declarator: (destructor_name) @name)) @method
(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @module
(alias_declaration name: (_) @name) @outside @type
(concept_definition name: (_) @name) @trait
(template_declaration
  [(function_definition) (declaration) (class_specifier) (struct_specifier) (alias_declaration)] @inner) @wrapper
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(class_specifier body: (field_declaration_list "{" @hiding))
(struct_specifier body: (field_declaration_list "{" @showing))
(field_declaration_list (access_specifier "private") @hiding)
(field_declaration_list (access_specifier ["public" "protected"]) @showing)
"catch" @branch
(new_expression type: (_) @callee) @call
