"""The product beside its alternatives. docs/measurements.md has the method."""
