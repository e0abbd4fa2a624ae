# A shared VPC with no way out but a proxy, mirrors, an internal API and a gossip name.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: golden.k8s.local}
spec:
  cloudProvider: aws
  configBase: s3://golden-state/golden.k8s.local
  kubernetesVersion: 1.34.3
  authorization:
    rbac: {}
  kubernetesApiAccess: [10.0.0.0/8]
  sshAccess: [10.0.0.0/8]
  networkCIDR: 10.20.0.0/16
  networking:
    kubenet: {}
  assets: {fileRepository: 'https://files.example.com/k8s', containerProxy: registry.example.com}
  egressProxy:
    httpProxy: {host: proxy.example.com, port: 3128}
  api:
    loadBalancer: {class: Network, type: Internal}
  networkID: vpc-0aaaabbbbccccdddd
  subnets:
  - {name: a, zone: eu-west-1a, type: Private, cidr: 10.20.16.0/20, id: subnet-0aaaabbbbccccdddd, egress: External}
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
