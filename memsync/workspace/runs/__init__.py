"""Runs the local agents and the user's language model, and keeps what they find."""
