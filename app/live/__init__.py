"""The page's questions that need a run's weights, and their replies."""
