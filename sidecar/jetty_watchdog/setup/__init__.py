"""The one-shot `init` service: all that must be there before the other services start."""
