"""The computed sentences of the tour, and those with which the views open."""
