"""The data plane that follows OpenStack's APIs."""
