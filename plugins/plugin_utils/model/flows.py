"""The flows: who talks to whom, on which port, by which name, through what.

Listeners, firewall rules, DNS records, certificate names and kube_env.yaml are all functions of this one table.
"""

from dataclasses import dataclass, replace

from ..core import ports, references
from ..manifest.spec import Balancer, Cluster, Dns, Role, Subnet

OPERATOR = "operator"
API_BALANCER = "api"
BASTION_BALANCER = "bastion"
# An API balancer that the manifest no longer describes, while its clients move off it.
FORMER_API_BALANCER = "former_api"

# The flows that other parts ask for by name.
OPERATOR_TO_API = "operator-to-api"
ADMIN_TO_API = "admin-to-api"
WORKER_TO_API = "worker-to-api"
POD_TO_API = "pod-to-api"
CONTROL_PLANE_TO_API = "member-to-api"
WORKER_TO_CONTROLLER = "worker-to-controller"
OPERATOR_TO_BASTION = "operator-to-bastion"

API_CERTIFICATE = "api"
CONTROLLER_CERTIFICATE = "controller"

# The classes of balancer that have an address in the cluster's network even when they are public.
WITH_INNER_ADDRESS = ("octavia",)

PortRange = tuple[int, int]


@dataclass(frozen=True, order=True)
class FlowListener:
    balancer: str
    port: int
    protocol: str
    target_port: int


@dataclass(frozen=True)
class Flow:
    name: str
    source: str
    destination: Role
    # The source as the first hop sees it: roles, ranges, prefix lists or NAT addresses.
    peers: tuple[str, ...]
    protocol: str = "tcp"
    ports: tuple[PortRange, ...] = ()
    # The DNS name that clients use, and what it must resolve to. With no DNS, clients use or pin the targets instead.
    host: str = ""
    targets: tuple[str, ...] = ()
    certificate: str = ""
    listener: FlowListener | None = None
    # Whether the name also leads to the balancer's IPv6 addresses.
    over_ipv6: bool = False

    @property
    def port(self) -> int:
        return self.ports[0][0]


def build_flows(cluster: Cluster, balancer_class: str, bootstrap_route: str) -> dict[str, Flow]:
    flows = [
        *_api(cluster, balancer_class),
        _bootstrap(cluster, balancer_class, bootstrap_route),
        *_inside(cluster),
        *_ssh(cluster),
        *_node_ports(cluster),
    ]
    if cluster.groups_of(Role.API_SERVER):
        flows += _api_servers(cluster, flows)
    return {flow.name: flow for flow in flows}


def urls(cluster: Cluster, flow: Flow) -> list[str]:
    return [ports.url(host, flow.port) for host in hosts_of(cluster, flow)]


def hosts_of(cluster: Cluster, flow: Flow) -> tuple[str, ...]:
    """Return the hosts that a flow's clients connect to: its DNS name, or else its targets."""
    return (flow.host,) if flow.host and cluster.dns != Dns.NONE else flow.targets


def internal_api_name(cluster: Cluster) -> str:
    return f"api.internal.{cluster.name}"


def controller_name(cluster: Cluster) -> str:
    return f"kops-controller.internal.{cluster.name}"


def is_dual_stack(balancer: Balancer, balancer_class: str) -> bool:
    return balancer_class == "network" and balancer.has_ipv6_subnets


def _admits_ipv6(access: tuple[str, ...]) -> bool:
    """Whether an access list may admit IPv6. Clients try IPv6 first, so a name gets such an address only if so."""
    return any(":" in entry or entry.startswith("pl-") for entry in access)


def _only(port: int) -> tuple[PortRange, ...]:
    return ((port, port),)


def _between(name: str, source: Role, destination: Role, protocol: str, *ranges: PortRange) -> Flow:
    return Flow(name, source, destination, (source,), protocol, ranges)


def _tcp(name: str, source: Role, destination: Role, port: int) -> Flow:
    return _between(name, source, destination, "tcp", (port, port))


def _internal_addresses(cluster: Cluster) -> tuple[str, ...]:
    """Return the control plane's addresses for workers, which in an IPv6 cluster may have no IPv4 address."""
    address = references.ipv6_address if cluster.network.ipv6_only else references.private_address
    return tuple(address(group.name) for group in cluster.control_plane)


def _outside_addresses(cluster: Cluster) -> tuple[str, ...]:
    public = [group for group in cluster.control_plane if group.public_address]
    address = references.public_address if public else references.private_address
    groups = public or cluster.control_plane
    addresses = [address(group.name) for group in groups]
    if _admits_ipv6(cluster.api.access):
        addresses += [references.ipv6_address(group.name) for group in groups if group.has_ipv6]
    return tuple(addresses)


def _through(flow: Flow, listener: FlowListener, over_ipv6: bool) -> Flow:
    targets = (references.load_balancer(listener.balancer),)
    return replace(flow, ports=_only(listener.port), targets=targets, listener=listener, over_ipv6=over_ipv6)


def _workers_through(cluster: Cluster, flow: Flow, listener: FlowListener, balancer: Balancer, kind: str) -> Flow:
    """Send a workers' flow through a balancer. Private workers reach a public one from their zones' NAT gateways."""
    if kind in WITH_INNER_ADDRESS:
        inner = (references.inner_address(listener.balancer),)
        return replace(_through(flow, listener, over_ipv6=False), targets=inner)
    over_ipv6 = cluster.network.ipv6_only and is_dual_stack(balancer, kind)
    peers: list[str] = [Role.NODE] if over_ipv6 or not balancer.public else []
    if balancer.public:
        subnets = [subnet for group in cluster.groups_of(Role.NODE) for subnet in group.subnets]
        peers += map(references.nat_address, sorted({subnet.zone for subnet in subnets if leaves_by_nat(subnet)}))
    return replace(_through(flow, listener, over_ipv6), peers=tuple(peers))


def leaves_by_nat(subnet: Subnet) -> bool:
    return not subnet.public and (not subnet.egress or subnet.egress.startswith(("nat-", "eipalloc-")))


def _api(cluster: Cluster, balancer_class: str) -> list[Flow]:
    def to_api(name: str, source: str, peers: tuple[str, ...], host: str, targets: tuple[str, ...]) -> Flow:
        return Flow(name, source, Role.CONTROL_PLANE, peers, "tcp", _only(ports.API), host, targets, API_CERTIFICATE)

    inside = _internal_addresses(cluster)
    tokens = to_api(OPERATOR_TO_API, OPERATOR, cluster.api.access, cluster.api.public_name, _outside_addresses(cluster))
    admin = replace(tokens, name=ADMIN_TO_API)
    workers = to_api(WORKER_TO_API, Role.NODE, (Role.NODE,), internal_api_name(cluster), inside)
    # The `kubernetes` Service leads straight to the control-plane nodes, whatever the kubelets use.
    pods = to_api(POD_TO_API, Role.NODE, (Role.NODE,), "", inside)

    if balancer := cluster.api.balancer:
        main = FlowListener(API_BALANCER, ports.API, "TCP", ports.API)
        passthrough = main
        if balancer.certificate:
            # Port 443 terminates TLS, so client certificates never reach the API server. Port 8443 passes TLS through.
            main = replace(main, protocol="TLS")
            # Classic refuses SSL and TCP to one instance port, so there the nodes forward a second port.
            target = ports.API_PASSTHROUGH if balancer_class == "classic" else ports.API
            passthrough = FlowListener(API_BALANCER, ports.API_PASSTHROUGH, "TCP", target)
        over_ipv6 = is_dual_stack(balancer, balancer_class) and _admits_ipv6(cluster.api.access)
        tokens = _through(tokens, main, over_ipv6)
        admin = _through(admin, passthrough, over_ipv6)
        if balancer.serves_internal_api and cluster.dns != Dns.NONE:
            workers = _workers_through(cluster, workers, passthrough, balancer, balancer_class)
            # An instance target cannot call itself through its balancer.
            if not balancer.public and not balancer.instance_targets:
                # The control plane's components use loopback, but other programs there use the name, as workers do.
                role = Role.CONTROL_PLANE
                control_plane = replace(workers, name=CONTROL_PLANE_TO_API, source=role, peers=(role,))
                return [tokens, admin, workers, control_plane, pods]
    return [tokens, admin, workers, pods]


def _bootstrap(cluster: Cluster, balancer_class: str, route: str) -> Flow:
    flow = replace(
        _tcp(WORKER_TO_CONTROLLER, Role.NODE, Role.CONTROL_PLANE, ports.BOOTSTRAP),
        host=controller_name(cluster),
        targets=_internal_addresses(cluster),
        certificate=CONTROLLER_CERTIFICATE,
    )
    if route == "direct" or cluster.api.balancer is None:
        return flow
    listener = FlowListener(API_BALANCER, ports.BOOTSTRAP, "TCP", ports.BOOTSTRAP)
    return _workers_through(cluster, flow, listener, cluster.api.balancer, balancer_class)


def _pod_ports() -> list[PortRange]:
    """Return every port but those of the control plane's own services, which workers reach only by named flows."""
    reserved = sorted({ports.SSH, ports.API, ports.BOOTSTRAP, *(port for pair in ports.ETCD.values() for port in pair)})
    gaps = zip([0, *reserved], [*reserved, ports.HIGHEST + 1], strict=True)
    return [(low + 1, high - 1) for low, high in gaps if high - low > 1]


def _inside(cluster: Cluster) -> list[Flow]:
    plane = Role.CONTROL_PLANE
    node = Role.NODE
    return [
        *(_tcp(f"etcd-{etcd.name}-peers", plane, plane, ports.ETCD[etcd.name].peer) for etcd in cluster.etcd),
        _tcp("api-to-kubelet", plane, node, ports.KUBELET),
        _between("pods-among-members", plane, plane, "all"),
        _between("pods-among-workers", node, node, "all"),
        _between("pods-members-to-workers", plane, node, "all"),
        _between("pods-workers-to-members-tcp", node, plane, "tcp", *_pod_ports()),
        _between("pods-workers-to-members-udp", node, plane, "udp", (1, ports.HIGHEST)),
    ]


def _api_servers(cluster: Cluster, flows: list[Flow]) -> list[Flow]:
    """Return the flows of API-server-only nodes. With no fixed address, they are reached by balancer or Service."""
    server = Role.API_SERVER
    plane = Role.CONTROL_PLANE
    node = Role.NODE
    balanced = [flow for flow in flows if flow.listener and flow.certificate == API_CERTIFICATE]
    return [
        *(replace(flow, name=f"{flow.name}-servers", destination=server) for flow in balanced),
        _tcp("pod-to-api-servers", node, server, ports.API),
        *(
            _tcp(f"api-servers-to-etcd-{etcd.name}", server, plane, ports.ETCD[etcd.name].client)
            for etcd in cluster.etcd
        ),
        _tcp("api-servers-to-kubelet", server, node, ports.KUBELET),
        _between("pods-among-api-servers", server, server, "all"),
        _between("pods-members-to-api-servers", plane, server, "all"),
        _between("pods-api-servers-to-members", server, plane, "all"),
        _between("pods-api-servers-to-workers", server, node, "all"),
        _between("pods-workers-to-api-servers-tcp", node, server, "tcp", *_pod_ports()),
        _between("pods-workers-to-api-servers-udp", node, server, "udp", (1, ports.HIGHEST)),
    ]


def _ssh(cluster: Cluster) -> list[Flow]:
    ssh = cluster.ssh
    port = _only(ports.SSH)
    machines = {"members": Role.CONTROL_PLANE, "workers": Role.NODE}
    if cluster.groups_of(Role.API_SERVER):
        machines["api-servers"] = Role.API_SERVER
    bastions = cluster.groups_of(Role.BASTION)
    if not bastions:
        return [Flow(f"ssh-to-{name}", OPERATOR, role, ssh.access, "tcp", port) for name, role in machines.items()]
    entry = Flow(OPERATOR_TO_BASTION, OPERATOR, Role.BASTION, ssh.access, host=ssh.bastion_name)
    if ssh.bastion_balancer:
        over_ipv6 = ssh.bastion_balancer.has_ipv6_subnets and _admits_ipv6(ssh.access)
        entry = _through(entry, FlowListener(BASTION_BALANCER, ports.SSH, "TCP", ports.SSH), over_ipv6)
    else:
        address = references.public_address if bastions[0].public_address else references.private_address
        entry = replace(entry, ports=port, targets=(address(bastions[0].name),))
    return [entry, *(_tcp(f"ssh-to-{name}", Role.BASTION, role, ports.SSH) for name, role in machines.items())]


def _node_ports(cluster: Cluster) -> list[Flow]:
    peers = cluster.node_port_access
    ranges = (cluster.components.node_ports,)
    protocols = ("tcp", "udp") if peers else ()
    return [Flow(f"node-ports-{protocol}", OPERATOR, Role.NODE, peers, protocol, ranges) for protocol in protocols]
