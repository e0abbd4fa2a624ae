"""A local AWS: a strict cloud API, and a data plane that obeys what the API holds."""
