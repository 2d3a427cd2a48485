(field_definition property: (_) @name value: [(arrow_function) (function_expression)] @code) @method
(class_heritage (_) @base)

(field_definition property: (_) @binding value: (_)? @value)
(formal_parameters (identifier) @binding)
(assignment_pattern left: (identifier) @binding)
