(function_signature name: (_) @name) @function
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(type_alias_declaration name: (_) @name value: (object_type)? @body) @type
(internal_module name: (_) @name) @module
(module name: (_) @name) @module
(class_body (method_signature name: (_) @name) @method)
(interface_body (method_signature name: (_) @name) @method)
(type_alias_declaration value: (object_type (method_signature name: (_) @name) @method))
(abstract_method_signature name: (_) @name) @method
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)] @code) @method
(ambient_declaration (lexical_declaration (variable_declarator name: (identifier) @name) @constant))
(ambient_declaration (declaration) @inner) @wrapper
(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)

(import_require_clause (identifier) @alias source: (_) @import.module)

(variable_declarator name: (identifier) @binding type: (_) @type)
(variable_declarator name: (identifier) @binding value: (as_expression (_) (type_identifier) @type .))
(required_parameter pattern: (identifier) @binding type: (_)? @type)
(optional_parameter pattern: (identifier) @binding type: (_)? @type)
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @field type: (_) @type)
(public_field_definition name: (_) @binding type: (_)? @type value: (_)? @value)
(interface_body (property_signature name: (_) @binding type: (_) @type))
(type_alias_declaration value: (object_type (property_signature name: (_) @binding type: (_) @type)))
