"""The team's entries as a folder of Markdown pages, and edited pages as edits."""
