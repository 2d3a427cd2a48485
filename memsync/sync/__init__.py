"""One protocol with no I/O in it, and the transports that carry it."""
