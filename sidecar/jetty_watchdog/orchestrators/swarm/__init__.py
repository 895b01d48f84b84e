"""The pool under Docker Swarm, which schedules, restarts and rolls out by itself."""
