"""Erasing an entry, and every copy of its text that memsync keeps."""
