(module_attribute name: (_) @package)
(fun_decl clause: (function_clause name: (_) @name) @code) @function @clause
(record_decl name: (_) @name) @struct
(type_alias name: (type_name name: (_) @name)) @type
(pp_define lhs: (macro_lhs name: (_) @name)) @macro
(spec) @attribute
(comment) @comment
