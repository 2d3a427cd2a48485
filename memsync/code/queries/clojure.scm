(list_lit . (sym_lit) @_form . (sym_lit name: (_) @package) (#eq? @_form "ns"))
((list_lit . (sym_lit) @_form . (sym_lit name: (_) @name)) @function
  (#any-of? @_form "defn" "defn-" "defmulti" "defmethod" "deftest"))
((list_lit . (sym_lit) @_form . (sym_lit name: (_) @name)) @macro (#eq? @_form "defmacro"))
((list_lit . (sym_lit) @_form . (sym_lit name: (_) @name)) @struct (#any-of? @_form "defrecord" "deftype"))
((list_lit . (sym_lit) @_form . (sym_lit name: (_) @name)) @interface (#eq? @_form "defprotocol"))
((list_lit . (sym_lit) @_form . (sym_lit name: (_) @name)) @constant (#any-of? @_form "def" "defonce"))
(comment) @comment
