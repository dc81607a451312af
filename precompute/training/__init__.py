"""Training the LSTM."""
