"""The steps of `memsync.code.extract`, whose docstring lists the captures that they read."""
