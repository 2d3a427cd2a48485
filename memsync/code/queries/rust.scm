(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name . _ @body) @macro
(struct_item name: (_) @name body: (field_declaration_list) @body) @struct
(struct_item name: (_) @name ";" @body) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @trait
(type_item name: (_) @name) @type
(mod_item name: (_) @name body: (_)) @module
(source_file [(const_item name: (_) @name) (static_item name: (_) @name)] @constant)
(declaration_list [(const_item name: (_) @name) (static_item name: (_) @name)] @constant)
(impl_item trait: (_)? @implements type: (_) @name) @scope
[(attribute_item) (inner_attribute_item)] @attribute
[(line_comment) (block_comment)] @comment
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))
["if" "while" (for_expression) "&&" "||"] @branch
(match_block (match_arm) @branch . (match_arm))

(mod_item name: (_) @import.child !body)
(extern_crate_declaration name: (_) @import.path alias: (_)? @alias) @kept
(use_declaration argument: [(identifier) (scoped_identifier)] @import.path)
(use_list [(identifier) (scoped_identifier) (self)] @import.path)
(use_as_clause path: (_) @import.path alias: (_) @alias)
(use_wildcard) @import.all
(scoped_use_list path: (_) @from) @import
(use_declaration (visibility_modifier)) @passed_on

(call_expression function: (_) @callee) @call
(macro_invocation macro: (_) @callee) @call
(token_tree . "(") @arguments
(struct_expression name: (_) @callee) @call

(parameter pattern: (identifier) @binding type: (_) @type)
(field_declaration name: (_) @binding type: (_) @type)
(let_declaration pattern: (identifier) @binding type: (_)? @type value: (_)? @value)
(const_item name: (_) @binding type: (_) @type)
(static_item name: (_) @binding type: (_) @type)
(closure_parameters (identifier) @binding)
(for_expression pattern: (identifier) @binding)
; A loop's keyword stands for the type of its variable.
(for_expression pattern: (identifier) @binding "in" @type value: (_) @value)
(let_condition
  pattern: (tuple_struct_pattern type: (_) @_variant (identifier) @binding .)
  value: (_) @value
  (#any-of? @_variant "Some" "Ok"))
