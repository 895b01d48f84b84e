"""The sidecar's loop: observe, plan, act, report."""
