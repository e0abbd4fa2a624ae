"""Pure functions from a snapshot of the cloud to configuration text."""
