"""Which entries a session, a prompt or a packet needs."""
