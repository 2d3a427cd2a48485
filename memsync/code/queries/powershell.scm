(function_statement (function_name) @name "{" @body) @function
(class_statement . (simple_name) @name) @class
(class_method_definition (simple_name) @name "{" @body) @method
(enum_statement . (simple_name) @name) @enum
(comment) @comment
