# A public cluster with no balancer, its names in Designate and its store in Swift.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: golden.example.com}
spec:
  cloudProvider: openstack
  configBase: swift://golden-state/brook.example.com
  kubernetesVersion: 1.34.3
  authorization:
    rbac: {}
  kubernetesApiAccess: [198.51.100.0/24]
  sshAccess: [198.51.100.0/24]
  networkCIDR: 10.20.0.0/16
  networking:
    kubenet: {}
  api:
    dns: {}
  topology:
    dns: {type: Public}
  cloudConfig:
    openstack:
      router: {externalNetwork: public}
  subnets:
  - {name: az1, zone: az1, type: Public, cidr: 10.20.16.0/20}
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
  image: debian-12
  machineType: m1.medium
  minSize: 1
  maxSize: 1
  subnets: [az1]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes}
spec:
  role: Node
  image: debian-12
  machineType: m1.medium
  minSize: 2
  maxSize: 2
  subnets: [az1]
