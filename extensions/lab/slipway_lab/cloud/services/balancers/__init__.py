"""Network and Classic load balancers."""
