(Decl (FnProto function: (_) @name) (Block)? @body) @function
((VarDecl variable_type_function: (_) @name) @struct
  (#match? @struct "^[^=]*= *(packed |extern )?(struct|union)[ ({]"))
((VarDecl variable_type_function: (_) @name) @enum (#match? @enum "^[^=]*= *enum[ ({]"))
((VarDecl variable_type_function: (_) @name) @outside @constant)
"pub" @attribute
[(line_comment) (doc_comment) (container_doc_comment)] @comment
