"""The numbers that the page loads beside its figures, and the model that it runs."""
