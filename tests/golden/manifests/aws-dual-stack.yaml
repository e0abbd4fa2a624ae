# IPv6 subnets, Calico, an OIDC issuer and arm64 machines.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: golden.example.com}
spec:
  cloudProvider: aws
  configBase: s3://golden-state/golden.example.com
  kubernetesVersion: 1.34.3
  authorization:
    rbac: {}
  kubernetesApiAccess: [198.51.100.0/24, '2001:db8::/32']
  sshAccess: [198.51.100.0/24]
  networkCIDR: 10.20.0.0/16
  networking:
    calico: {}
  api:
    loadBalancer: {class: Network, type: Public}
  serviceAccountIssuerDiscovery: {discoveryStore: 's3://golden-discovery/dual', enableAWSOIDCProvider: true}
  subnets:
  - {name: a, zone: eu-west-1a, type: Public, cidr: 10.20.16.0/20, ipv6CIDR: /64#1}
  etcdClusters:
  - name: main
    etcdMembers:
    - {name: a, instanceGroup: control-plane-a}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane-a}
spec:
  role: ControlPlane
  image: ubuntu/ubuntu-noble-24.04-arm64-server
  machineType: m6g.large
  minSize: 1
  maxSize: 1
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes}
spec:
  role: Node
  image: ubuntu/ubuntu-noble-24.04-arm64-server
  machineType: m6g.large
  minSize: 2
  maxSize: 2
  subnets: [a]
