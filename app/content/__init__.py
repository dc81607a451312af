"""What the page says of a run: its wording, its story, its numbers and its URL state."""
