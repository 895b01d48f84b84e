"""PostgreSQL: the schema, and all that reads and writes it."""
