"""What a study asks: its groups, words and sentences, and how text becomes tokens."""
