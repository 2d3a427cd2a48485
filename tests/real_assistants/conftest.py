collect_ignore_glob = ["test_*.py"]  # `make test-assistants` names them
