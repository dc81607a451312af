"""The Dash app, and the web server that runs it."""
