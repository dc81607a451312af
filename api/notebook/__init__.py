"""The interface for notebooks and scripts. `birth_of_bias` has its names."""
