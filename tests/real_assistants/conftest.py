collect_ignore = ["test_sessions.py"]  # `make test-assistants` names it
