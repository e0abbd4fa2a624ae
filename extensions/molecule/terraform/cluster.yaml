---
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: public.example.com
spec:
  cloudProvider: aws
  configBase: s3://example-state/public.example.com
  kubernetesVersion: 1.34.3
  authorization:
    rbac: {}
  api:
    dns: {}
  kubernetesApiAccess: [198.51.100.0/24]
  networkCIDR: 10.20.0.0/16
  networking:
    kubenet: {}
  subnets:
    - {name: eu-west-1a, zone: eu-west-1a, type: Public, cidr: 10.20.16.0/20}
  etcdClusters:
    - name: main
      etcdMembers:
        - {name: a, instanceGroup: control-plane-a}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane-a
spec:
  role: ControlPlane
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
  minSize: 1
  maxSize: 1
  subnets: [eu-west-1a]
