"""What an assistant may read and write, through MCP or the JSON mirror."""
