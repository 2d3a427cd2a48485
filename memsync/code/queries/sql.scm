(create_table (object_reference name: (_) @name)) @struct
(create_view (object_reference name: (_) @name)) @struct
(create_materialized_view (object_reference name: (_) @name)) @struct
(create_function (keyword_function) . (object_reference name: (_) @name) (function_body)? @body) @function
(create_trigger (keyword_trigger) . (object_reference name: (_) @name)) @function
(create_type (object_reference name: (_) @name)) @type
[(comment) (marginalia)] @comment
