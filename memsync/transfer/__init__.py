"""Entries in from files and other tools, and out to backups and a wiki."""
