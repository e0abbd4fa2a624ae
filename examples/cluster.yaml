# A private cluster with a bastion, behind a Network Load Balancer. `make up` builds it in the lab.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: demo.example.com
spec:
  cloudProvider: aws
  configBase: s3://example-state/demo.example.com
  kubernetesVersion: 1.34.3
  authorization:
    rbac: {}
  api:
    loadBalancer:
      class: Network
      type: Public
  kubernetesApiAccess:
    - 198.51.100.0/24
  sshAccess:
    - 198.51.100.0/24
  networkCIDR: 10.20.0.0/16
  networking:
    kubenet: {}
  subnets:
    - {name: eu-west-1a, zone: eu-west-1a, type: Private, cidr: 10.20.16.0/20}
    - {name: eu-west-1b, zone: eu-west-1b, type: Private, cidr: 10.20.32.0/20}
    - {name: utility-eu-west-1a, zone: eu-west-1a, type: Utility, cidr: 10.20.0.0/24}
    - {name: utility-eu-west-1b, zone: eu-west-1b, type: Utility, cidr: 10.20.1.0/24}
  topology:
    dns:
      type: Public
  etcdClusters:
    - name: main
      etcdMembers:
        - {name: a, instanceGroup: control-plane-a}
    - name: events
      etcdMembers:
        - {name: a, instanceGroup: control-plane-a}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane-a
spec:
  role: Master
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20250610
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [eu-west-1a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
spec:
  role: Node
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20250610
  machineType: t3.medium
  minSize: 2
  maxSize: 2
  subnets: [eu-west-1a, eu-west-1b]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: bastions
spec:
  role: Bastion
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20250610
  machineType: t3.micro
  minSize: 1
  maxSize: 1
  subnets: [eu-west-1a]
