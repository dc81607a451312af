"""What each command does. Imports are late, so that each loads only what it needs."""
