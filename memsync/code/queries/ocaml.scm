(let_binding pattern: (value_name) @name . (parameter)) @function
(let_binding pattern: (value_name) @name body: [(fun_expression) (function_expression)]) @function
(compilation_unit (value_definition (let_binding pattern: (value_name) @name) @constant))
(structure (value_definition (let_binding pattern: (value_name) @name) @constant))
(type_binding name: (_) @name) @type
(module_definition (module_binding (module_name) @name) @module)
(module_type_definition (module_type_name) @name) @interface
(value_definition . (let_binding) @inner .) @wrapper
(type_definition . (type_binding) @inner .) @wrapper
(module_definition . (module_binding) @inner .) @wrapper
(comment) @comment
