"""Makes packets, listeners and names obey the cloud API."""
