"""A run, or several seeds of one, as users open it."""
