"""Hard, FastCGI-style time limits for Java servlets: the sidecar."""
