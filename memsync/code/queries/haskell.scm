(header module: (_) @package)
(declarations [(signature name: (_) @name) (function name: (_) @name)] @function @clause)
(declarations (bind name: (_) @name) @constant @clause)
(class_declarations (signature name: (_) @name) @method)
(data_type name: (_) @name) @type
(newtype name: (_) @name) @type
(type_synomym name: (_) @name) @type
(class name: (_) @name) @trait
[(comment) (haddock)] @comment
