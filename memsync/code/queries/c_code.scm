; What C and C++ say beyond their symbols.
["if" "for" "while" "case" "||" (conditional_expression)] @branch
(binary_expression operator: "&&" @branch)
(preproc_include path: (_) @import.module)
(call_expression function: (_) @callee) @call
