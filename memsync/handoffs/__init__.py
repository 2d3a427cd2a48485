"""Handoffs, and the transcripts from which drafts and lessons are captured."""
