"""The detached process that runs one lab."""
