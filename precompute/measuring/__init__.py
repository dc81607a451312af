"""Measuring a run's checkpoints, as jobs that any worker can do."""
