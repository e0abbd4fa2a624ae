---
# A cluster's edge: 3 security groups with 20 rules, a Network balancer with 3 listeners, and 4 records.
# Extra vars: region, vpc_id, subnet_ids, zone_id, zone_name, certificate_arn.
- name: Cluster edge
  hosts: localhost
  gather_facts: false
  vars:
    ansible_pipelining: true
    cluster: edge.{{ zone_name }}
    cluster_tags:
      KubernetesCluster: "{{ cluster }}"
    admins: [192.0.2.0/24, 198.51.100.0/24]
    health_check: {protocol: TCP, interval: 10, healthy_threshold: 2, unhealthy_threshold: 2}
  module_defaults:
    group/slipway.cluster.aws:
      region: "{{ region }}"
  tasks:
    - name: Security groups
      slipway.cluster.security_group_rules:
        vpc_id: "{{ vpc_id }}"
        owner: edge
        purge: owned
        groups:
          - name: edge-lb
            description: Load balancer
            tags: "{{ cluster_tags }}"
            ingress:
              - {ports: [443, 8443], peers: "{{ admins }}"}
              - {ports: [3988], peers: [10.0.0.0/16]}
              - {protocol: icmp, icmp_type: 3, icmp_code: 4, peers: [0.0.0.0/0]}
          - name: edge-control-plane
            description: Control plane
            tags: "{{ cluster_tags }}"
            ingress:
              - {protocol: all, peers: [edge-control-plane]}
              - {ports: [443, 3988], peers: [edge-lb]}
              - {ports: [443, 3988, 10250], peers: [edge-nodes]}
              - {protocol: udp, ports: [8472], peers: [edge-nodes]}
              - {ports: [22], peers: "{{ admins }}"}
          - name: edge-nodes
            description: Nodes
            tags: "{{ cluster_tags }}"
            ingress:
              - {protocol: all, peers: [edge-nodes, edge-control-plane]}
              - {ports: [22], peers: "{{ admins }}"}
              - {ports: [30000-32767], peers: [10.0.0.0/16]}

    - name: Network load balancer
      slipway.cluster.lb_listeners:
        name: edge-api
        scheme: internet-facing
        subnets: "{{ subnet_ids }}"
        tags: "{{ cluster_tags }}"
        owner: edge
        purge: owned
        target_groups:
          - {name: edge-tls, protocol: TLS, port: 443, health_check: "{{ health_check }}"}
          - {name: edge-tcp, protocol: TCP, port: 443, health_check: "{{ health_check }}"}
          - {name: edge-bootstrap, protocol: TCP, port: 3988, health_check: "{{ health_check }}"}
        listeners:
          - port: 443
            protocol: TLS
            ssl_policy: ELBSecurityPolicy-TLS13-1-2-2021-06
            certificates: ["{{ certificate_arn }}"]
            target_group: edge-tls
          - {port: 8443, protocol: TCP, target_group: edge-tcp}
          - {port: 3988, protocol: TCP, target_group: edge-bootstrap}
      register: balancer

    - name: Records
      vars:
        to_balancer: {dns_name: "{{ balancer.dns_name }}", zone_id: "{{ balancer.zone_id }}"}
      slipway.cluster.route53_records:
        zone_id: "{{ zone_id }}"
        records:
          - {name: "api.{{ cluster }}", type: A, alias: "{{ to_balancer }}"}
          - {name: "api.internal.{{ cluster }}", type: A, alias: "{{ to_balancer }}"}
          - {name: "bootstrap.internal.{{ cluster }}", type: A, ttl: 60, values: [10.0.0.10, 10.0.1.10, 10.0.2.10]}
          - {name: "_owner.{{ cluster }}", type: TXT, ttl: 60, values: cluster=edge}
