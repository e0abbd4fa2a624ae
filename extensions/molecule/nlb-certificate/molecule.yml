---
# A Network balancer ends TLS with a certificate of its own, and workers go through it.
{}
