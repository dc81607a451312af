"""Removing the groups' difference from the embeddings, and measuring what remains."""
