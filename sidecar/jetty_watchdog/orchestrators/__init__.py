"""Lists, starts and ends workers, under Compose or on Swarm."""
