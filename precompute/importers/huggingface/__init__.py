"""Hugging Face models: finding, loading, reading and exporting them."""
