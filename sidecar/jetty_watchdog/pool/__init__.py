"""Every decision about a pool, with no I/O."""
