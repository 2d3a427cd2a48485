"""Named secrets, which stay on this machine."""
