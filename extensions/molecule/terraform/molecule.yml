---
# Public machines with no balancer, built by OpenTofu alone.
ansible:
  playbooks:
    converge: converge.yml
