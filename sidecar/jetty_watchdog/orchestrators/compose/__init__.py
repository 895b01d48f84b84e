"""The pool under Docker Compose, where the sidecar itself makes each successor."""
