"""install, uninstall."""
