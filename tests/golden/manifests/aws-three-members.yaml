# Three public members with no balancer and no DNS, and Cilium.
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
    cilium: {}
  api:
    dns: {}
  topology:
    dns: {type: None}
  subnets:
  - {name: a, zone: eu-west-1a, type: Public, cidr: 10.20.16.0/20}
  - {name: b, zone: eu-west-1b, type: Public, cidr: 10.20.32.0/20}
  - {name: c, zone: eu-west-1c, type: Public, cidr: 10.20.48.0/20}
  etcdClusters:
  - name: main
    etcdMembers:
    - {name: a, instanceGroup: control-plane-a}
    - {name: b, instanceGroup: control-plane-b}
    - {name: c, instanceGroup: control-plane-c}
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
metadata: {name: control-plane-b}
spec:
  role: ControlPlane
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [b]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane-c}
spec:
  role: ControlPlane
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [c]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes}
spec:
  role: Node
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.medium
  minSize: 3
  maxSize: 3
  subnets: [a, b, c]
