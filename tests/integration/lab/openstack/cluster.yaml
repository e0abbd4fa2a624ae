# Takes for granted one of everything that the lab can provide.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: pond.example.org
spec:
  cloudProvider: openstack
  configBase: swift://state/pond.example.org
  kubernetesVersion: 1.34.3
  sshKeyName: operator
  networkID: 11111111-1111-4111-8111-111111111111
  subnets:
    - {name: east, zone: east, cidr: 10.40.1.0/24, id: 22222222-2222-4222-8222-222222222222}
    - {name: west, zone: west, cidr: 10.40.2.0/24, id: 33333333-3333-4333-8333-333333333333}
  etcdClusters:
    - name: main
      etcdMembers:
        - {name: a, instanceGroup: nodes, volumeType: fast}
  cloudConfig:
    openstack:
      router: {externalNetwork: outside, externalSubnet: outside-a}
      blockStorage: {override-volume-az: storage}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
spec:
  image: debian-12
  machineType: small
  minSize: 3
  subnets: [east, west]
  additionalSecurityGroups: [monitoring]
