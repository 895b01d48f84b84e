"""What a worker reports, and what it means."""
