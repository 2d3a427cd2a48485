"""Names the caches in a worktree's notes. They quote entries, so an erase deletes them."""

VERDICTS = "standing"
FLAGGED = "flagged"  # what `validate` last reported
NAMES = "doubts"  # where each name is, or was
ALL = (VERDICTS, FLAGGED, NAMES)
