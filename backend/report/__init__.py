"""What a run says about the paper's claims, and why some of its values are empty."""
