"""The server and the command: runtimes, HTTP routes, uploads and the console."""
