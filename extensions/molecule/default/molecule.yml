---
# The shipped example: a private cluster with a bastion, behind a Network balancer.
{}
