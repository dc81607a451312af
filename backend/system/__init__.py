"""Processes, memory and the cache folder."""
