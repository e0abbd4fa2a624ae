"""What OpenStack's APIs hold, as far as packets care."""

from dataclasses import dataclass, field

from slipway_lab.dataplane.model import SecurityGroup


@dataclass(frozen=True)
class Subnet:
    id: str
    cidr: str
    gateway: str | None


@dataclass(frozen=True)
class Router:
    id: str
    subnets: tuple[str, ...]
    # Each is a destination and its next hop.
    routes: tuple[tuple[str, str], ...]
    has_gateway: bool
    # What it gives to callers that have no floating address.
    snat_address: str | None


@dataclass(frozen=True)
class Interface:
    """A Neutron port."""

    id: str
    # The id of its server, or of the balancer whose amphora it is.
    owner: str
    subnet: str
    mac: str
    # What is delivered to it. It calls from the first.
    addresses: tuple[str, ...]
    # The further ranges that port security lets it use.
    pairs: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    secured: bool = True
    enabled: bool = True
    # Each is a floating address and the fixed one that it stands for.
    floating: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Network:
    subnets: dict[str, Subnet] = field(default_factory=dict)
    routers: tuple[Router, ...] = ()
    interfaces: dict[str, Interface] = field(default_factory=dict)
    groups: dict[str, SecurityGroup] = field(default_factory=dict)

    def interface_of(self, owner: str) -> Interface | None:
        return next((each for each in self.interfaces.values() if each.owner == owner), None)


@dataclass(frozen=True)
class Server:
    id: str
    project: str
    host_name: str
    running: bool
    # Empty if it boots from a volume.
    image: str
    volumes: tuple[str, ...]


@dataclass(frozen=True)
class Member:
    id: str
    address: str
    port: int
    check_port: int


@dataclass(frozen=True)
class Monitor:
    type: str
    path: str
    codes: str


@dataclass(frozen=True)
class Listener:
    port: int
    members: tuple[Member, ...]
    monitor: Monitor | None
    # In milliseconds.
    client_timeout: int
    member_timeout: int


@dataclass(frozen=True)
class Balancer:
    id: str
    address: str
    listeners: tuple[Listener, ...]
