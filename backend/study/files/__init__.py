"""Reading the lists that a study names, in the forms in which they are published."""
