(binary_operator lhs: (identifier) @name operator: ["<-" "<<-" "="] rhs: (function_definition) @code) @function
(program (binary_operator lhs: (identifier) @name operator: ["<-" "="]) @constant)
(comment) @comment
