; CommonJS's exports and prototypes. TypeScript seldom has them, and they are slow to compile.
(assignment_expression
  left: (member_expression) @_exports
  right: (object [
    (method_definition name: (_) @name @export)
    (pair key: (_) @name @export value: [(arrow_function) (function_expression)] @code)
  ] @function)
  (#eq? @_exports "module.exports"))
(assignment_expression
  left: (member_expression
    object: (member_expression object: (identifier) @owner property: (_) @_prototype)
    property: (_) @name)
  right: [(arrow_function) (function_expression)] @code
  (#eq? @_prototype "prototype")) @method
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @name)
  right: [(arrow_function) (function_expression)] @code
  (#any-of? @_exports "exports" "module.exports")) @function
(assignment_expression
  left: (member_expression object: (identifier) @_module)
  right: (function_expression name: (_) @name @import.main) @code
  (#eq? @_module "module")) @function
(assignment_expression
  left: (member_expression object: (identifier) @_module)
  right: (class name: (_) @name @import.main) @code
  (#eq? @_module "module")) @class
(program (expression_statement (assignment_expression
  left: (member_expression object: (identifier) @owner property: (_) @name)
  right: [(arrow_function) (function_expression)] @code
  (#not-eq? @owner "module")) @method))
(assignment_expression
  left: (member_expression) @_exports
  right: (identifier) @import.main @export
  (#eq? @_exports "module.exports"))
(assignment_expression
  left: (member_expression) @_exports
  right: (object [
    (shorthand_property_identifier) @import.member @export
    (pair key: (property_identifier) @alias value: (identifier) @import.member @export)
  ] @passed_on)
  (#eq? @_exports "module.exports"))
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @alias)
  right: (identifier) @import.member @export
  (#any-of? @_exports "exports" "module.exports")) @passed_on

(field_definition property: (_) @name value: [(arrow_function) (function_expression)] @code) @method
(class_heritage (_) @base)

(field_definition property: (_) @binding value: (_)? @value)
(formal_parameters (identifier) @binding)
(assignment_pattern left: (identifier) @binding)
