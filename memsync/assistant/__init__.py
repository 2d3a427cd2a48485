"""What an AI assistant may read and write, through MCP or the JSON mirror.

- `assistant.py` has all that it may do, and `review.py` turns some of that into proposals.
- `mirror.py` keeps a folder of JSON for agents that can only read and write files.
- `pending.py` applies the requests that they leave there, which `requests.py` parses.
"""
