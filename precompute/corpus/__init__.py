"""Reading text files and turning them into token ids."""
