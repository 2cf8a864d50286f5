"""The console: a web page and the HTTP API that it uses."""
