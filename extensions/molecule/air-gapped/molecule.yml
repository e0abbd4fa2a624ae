---
# No gateway: machines with no Python come up from VPC endpoints and a private registry.
{}
