"""The optional background process that keeps a store in sync. Nothing depends on it running."""
