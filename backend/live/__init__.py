"""What is computed on request from a run's weights, for the terminal and the page."""
