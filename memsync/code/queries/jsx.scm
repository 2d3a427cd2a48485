; A tag in lower case is an element of the page, not a component.
(jsx_opening_element name: (_) @callee (#match? @callee "^[A-Z]|[.]")) @call
(jsx_self_closing_element name: (_) @callee (#match? @callee "^[A-Z]|[.]")) @call
