((function_signature name: (_) @name) @function . (function_body) @body @last)
((method_signature [
  (function_signature name: (_) @name)
  (getter_signature name: (_) @name)
  (setter_signature name: (_) @name)
  (constructor_signature name: (identifier) @name . parameters: (_))
  (factory_constructor_signature (identifier) @name . (formal_parameter_list))
]) @method . (function_body) @body @last)
(declaration [
  (function_signature name: (_) @name)
  (constructor_signature name: (identifier) @name . parameters: (_))
]) @method
(class_definition name: (_) @name) @class
(mixin_declaration (identifier) @name (class_body) @body) @trait
(enum_declaration name: (_) @name) @enum
(extension_declaration class: (type_identifier) @name) @scope
(type_alias . (type_identifier) @name "=") @type
(program (static_final_declaration_list (static_final_declaration . (identifier) @name) @constant))
(annotation) @attribute
[(comment) (documentation_comment)] @comment
