(Decl (FnProto function: (_) @name) (Block)? @body) @function
(Decl (VarDecl variable_type_function: (_) @name
  (ErrorUnionExpr (SuffixExpr (ContainerDecl (ContainerDeclType ["struct" "union"])))))) @struct
(Decl (VarDecl variable_type_function: (_) @name
  (ErrorUnionExpr (SuffixExpr (ContainerDecl (ContainerDeclType "enum")))))) @enum
(source_file (Decl (VarDecl variable_type_function: (_) @name)) @constant)
"pub" @attribute
[(line_comment) (doc_comment) (container_doc_comment)] @comment
