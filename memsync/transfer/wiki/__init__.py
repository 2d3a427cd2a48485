"""Exports the team's entries as a folder of Markdown pages, and imports edits to the pages.

`exporter` and `importer` are the two directions, and both ask `edits` what a page has changed.
`folder` reads a wiki from disk, `page` parses and renders one page, and `names` names it.
"""
