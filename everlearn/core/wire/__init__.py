"""The replies of the HTTP API, declared once for the server, the client and the command."""
