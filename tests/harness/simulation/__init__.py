"""The real sidecar, less its sockets and files, against a model of all that it talks to."""
