; A block is known by its last label.
(config_file (body (block (identifier) @_type (string_lit) @name . (block_start) @body) @constant)
  (#any-of? @_type "variable" "output"))
(config_file (body (block (string_lit) @name . (block_start) @body) @struct))
(block (identifier) @_type (body (attribute . (identifier) @name) @constant) (#eq? @_type "locals"))
(comment) @comment
