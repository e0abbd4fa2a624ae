"""Whether the router leads to each node's pods, and the node's port lets their packets out."""

from collections.abc import Iterable

from ....core.verdicts import Hop, Path, Proof, failed, passed, unknown
from ....prover.addresses import Span, span
from ....prover.world import Interface, UnseenError
from ..live.network import LiveNetwork

LOOK = "`journalctl -u kops-controller` on a control-plane node says why the controller has not."


def pod_routes_proof(network: LiveNetwork, nodes: Iterable[Interface], pods: Span) -> Proof:
    paths = tuple(Path("pods", node.id, tuple(_hops(network, node, pods))) for node in nodes)
    return Proof("pod-routes", "pods", "pods", "all", (), paths)


def _hops(network: LiveNetwork, node: Interface, pods: Span) -> list[Hop]:
    try:
        router = network.router_of(node.subnet)
    except UnseenError as error:
        return [unknown("route", node.subnet, str(error))]
    if router is None or node.port is None:
        return [unknown("route", node.subnet, "No router of this project serves the subnet.")]
    routed = [span(route["destination"]) for route in router["routes"] if route["nexthop"] == node.addresses[0].label]
    ranges = list(filter(pods.holds, routed))
    if not ranges:
        reason = f"No route leads to pods on {node.id}, which is right only until it has joined."
        return [passed("route", router["id"], reason, f"If it has: {LOOK}")]
    port = next(port for port in network.ports() if port["id"] == node.port.id)
    pairs = [span(pair["ip_address"]) for pair in port.get("allowed_address_pairs", [])]
    hops = [passed("route", router["id"], f"{cidr.label} goes to {node.id}.") for cidr in ranges]
    for cidr in ranges:
        if node.port.secured and not any(pair.holds(cidr) for pair in pairs):
            lack = f"The port of {node.id} has no allowed address pair for {cidr.label}"
            reason = f"{lack}, so its pods' packets are dropped."
            hops.append(failed("egress", port["id"], reason, f"Add the pair. {LOOK}"))
    return hops
