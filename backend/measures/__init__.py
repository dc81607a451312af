"""What is measured on a checkpoint: the words' biases, the probes and WEAT."""
