"""The tables that users get, computed from a run's stored results."""
