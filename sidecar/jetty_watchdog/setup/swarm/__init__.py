"""What `make swarm-up` does before `docker stack deploy`."""
