"""What each of the two resolvers answers, and dnsmasq's files for it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from slipway_lab.dataplane import addresses
from slipway_lab.dataplane.model import Network, Zone
from slipway_lab.site import Site

# Name -> addresses. `*.name` stands for every name below it.
Answers = dict[str, tuple[str, ...]]


def public_answers(site: Site, region: str, balancers: Answers, zones: Sequence[Zone]) -> Answers:
    answers: Answers = dict.fromkeys([*addresses.mirror_names(site), *addresses.proxy_names(site)], (addresses.S3,))
    for name, address in addresses.aws_names(region).items():
        answers[name] = answers[f"*.{name}"] = (address,)
    return _with_zones(answers | balancers, [zone for zone in zones if not zone.private])


def vpc_answers(public: Answers, region: str, network: Network, zones: Sequence[Zone]) -> Answers:
    if not network.vpc:
        return public
    answers = dict(public)
    if network.vpc.dns_hostnames:
        private = [zone for zone in zones if network.vpc.id in zone.vpcs]
        # A private zone hides the public names under it, even those that it lacks.
        answers = {name: found for name, found in public.items() if not any(_under(name, z.name) for z in private)}
        for endpoint in network.endpoints:
            found = tuple(
                network.interfaces[each].address for each in endpoint.interfaces if each in network.interfaces
            )
            if endpoint.private_dns:
                name = f"{endpoint.service.rpartition('.')[2]}.{region}.{addresses.aws_domain(region)}"
                answers[name] = answers[f"*.{name}"] = found
        answers = _with_zones(answers, private)
    for instance in network.instances.values():
        if interface := network.interfaces.get(instance.interface):
            answers[instance.dns_name] = (interface.address,)
    return answers


def hosts_file(answers: Answers) -> str:
    """Return the names that dnsmasq can reload without a restart: all but wildcards."""
    exact = sorted(name for name in answers if not name.startswith("*."))
    return "".join(f"{address} {name}\n" for name in exact for address in sorted(answers[name]))


def config(answers: Answers, address: str, hosts: Path) -> str:
    lines = [
        "no-resolv",
        "no-hosts",
        "local=/#/",
        "bind-interfaces",
        "log-queries",
        f"listen-address={address}",
        f"addn-hosts={hosts}",
    ]
    wildcards = sorted(name for name in answers if name.startswith("*."))
    lines += [f"address=/{name}/{each}" for name in wildcards for each in sorted(answers[name])]
    return "\n".join([*lines, ""])


def _with_zones(known: Answers, zones: Sequence[Zone]) -> Answers:
    """Add the zones' records, with every alias and CNAME followed to its addresses."""
    answers, links = dict(known), dict[str, list[str]]()
    for record in (record for zone in zones for record in zone.records):
        if record.type == "A":
            answers[record.name] = answers.get(record.name, ()) + record.values
        else:
            links.setdefault(record.name, []).extend(record.values)
    return answers | {name: _follow(name, answers, links, frozenset()) for name in links}


def _follow(name: str, answers: Answers, links: Mapping[str, list[str]], seen: frozenset[str]) -> tuple[str, ...]:
    if name not in links or name in seen:
        return answers.get(name, ())
    return tuple(address for link in links[name] for address in _follow(link, answers, links, seen | {name}))


def _under(name: str, zone: str) -> bool:
    return name == zone or name.endswith(f".{zone}")
