"""Tells people what happens: incidents, the log, the status and alerts."""
