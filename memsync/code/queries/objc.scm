(class_interface "@interface" . (identifier) @name) @class
(class_implementation "@implementation" . (identifier) @name) @class
(protocol_declaration "@protocol" . (identifier) @name) @interface
(method_declaration (method_type) . (identifier) @name) @method
(method_definition (method_type) . (identifier) @name) @method
