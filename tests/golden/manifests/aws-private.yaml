# A private cluster with a bastion, behind a Network Load Balancer.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: golden.example.com}
spec:
  cloudProvider: aws
  configBase: s3://golden-state/golden.example.com
  kubernetesVersion: 1.34.3
  authorization:
    rbac: {}
  kubernetesApiAccess: [198.51.100.0/24]
  sshAccess: [198.51.100.0/24]
  networkCIDR: 10.20.0.0/16
  networking:
    kubenet: {}
  api:
    loadBalancer: {class: Network, type: Public}
  subnets:
  - {name: a, zone: eu-west-1a, type: Private, cidr: 10.20.16.0/20}
  - {name: utility-a, zone: eu-west-1a, type: Utility, cidr: 10.20.0.0/24}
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
metadata: {name: control-plane-a}
spec:
  role: ControlPlane
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes}
spec:
  role: Node
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.medium
  minSize: 2
  maxSize: 2
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: bastions}
spec:
  role: Bastion
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.micro
  minSize: 1
  maxSize: 1
  subnets: [a]
