"""The command line, vendor hooks and MCP server: parse, call the API, print."""
