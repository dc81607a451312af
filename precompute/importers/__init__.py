"""Other people's models: finding their checkpoints, and reading each kind."""
