"""Load balancers as a whole: their nodes, their targets' health, and the addresses behind their names."""

from collections.abc import Mapping, Sequence

from slipway_lab.backchannel import Backchannel
from slipway_lab.dataplane.appliances import BalancerNode
from slipway_lab.dataplane.model import Balancer, Network
from slipway_lab.dataplane.render.dns import Answers
from slipway_lab.sandbox.router import Port, Router


class Balancing:
    def __init__(self, router: Router, cloud: Backchannel, delay: float) -> None:
        self._router, self._cloud, self._delay = router, cloud, delay
        self._nodes: dict[str, BalancerNode] = {}
        self._reported: dict[str, dict[str, bool]] | None = None

    def reconcile(self, balancers: Sequence[Balancer], network: Network, ports: Mapping[str, Port]) -> None:
        """`ports` has the port of each balancer's interface."""
        for name in [name for name, node in self._nodes.items() if node.port != ports.get(name)]:
            self._nodes.pop(name).stop()
        for balancer in balancers:
            for interface in balancer.interfaces(network):
                if interface.id not in self._nodes:
                    self._nodes[interface.id] = BalancerNode(
                        self._router, ports[interface.id], self._cloud, self._delay
                    )
                self._nodes[interface.id].serve(balancer, interface, network)

    def report_health(self, balancers: Sequence[Balancer]) -> None:
        health: dict[str, dict[str, bool]] = {}
        for listener in (listener for balancer in balancers for listener in balancer.listeners):
            health.setdefault(listener.pool, {}).update({f"{t.id}:{t.port}": False for t in listener.targets})
        for node in self._nodes.values():
            node.read_health()
            for server in filter(node.is_healthy, node.servers):
                health.setdefault(server.listener.pool, {})[f"{server.target.id}:{server.target.port}"] = True
        if health != self._reported:
            self._cloud.send("PUT", "health", health)
            self._reported = health

    def answers(self, balancers: Sequence[Balancer], network: Network) -> Answers:
        """A zone leaves DNS while one of its listeners has no healthy target, unless every zone would."""
        answers = {}
        for balancer in balancers:
            interfaces = balancer.interfaces(network)
            serving = [each for each in interfaces if self._serves_all(each.id, balancer)] or interfaces
            found = (each.public if balancer.public else each.address for each in serving)
            answers[balancer.dns_name] = tuple(address for address in found if address)
        return answers

    def _serves_all(self, interface: str, balancer: Balancer) -> bool:
        node = self._nodes.get(interface)
        served = {server.listener.port for server in node.servers if node.is_healthy(server)} if node else set()
        return all(listener.port in served for listener in balancer.listeners)
