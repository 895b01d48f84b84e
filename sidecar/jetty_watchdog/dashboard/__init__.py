"""The dashboard and the metrics. They know only what the database does, and can change nothing."""
