"""What this machine has read and how that went: counts, sessions, packets and outcomes."""
