"""Compiles the code and entries that a task needs into a packet that fits a budget."""
