---
requires_ansible: ">=2.19.0"
action_groups:
  aws:
    - lb_listeners
    - route53_records
    - security_group_rules
