"""The run folder on disk: its manifest and its result files."""
