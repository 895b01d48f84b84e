"""One module for each outside thing that the sidecar talks to."""
