"""What is the user's alone: personal entries, their profile, and the vault."""
