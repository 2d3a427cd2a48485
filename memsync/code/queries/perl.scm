(package_statement name: (_) @package)
(subroutine_declaration_statement name: (_) @name) @function
(method_declaration_statement name: (_) @name) @method
(comment) @comment
