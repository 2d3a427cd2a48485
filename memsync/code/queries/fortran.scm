(module (module_statement (name) @name)) @module
(program (program_statement (name) @name)) @module
(subroutine (subroutine_statement name: (_) @name) . (_) @body) @function
(function (function_statement name: (_) @name) . (_) @body) @function
(derived_type_definition (derived_type_statement (type_name) @name)) @struct
(comment) @comment
