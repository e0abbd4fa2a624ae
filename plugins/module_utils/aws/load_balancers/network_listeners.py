"""The listeners of one Network balancer. Every change to one is made in place."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial

from ...common.changes import Change
from ..ownership import Ownership
from ..placeholders import is_placeholder, placeholder
from ..problems import suggestion
from ..session import Aws, Json
from ..tags import tag_list
from .model import Listener, LoadBalancer
from .network_api import PAGE_SIZE, delete, plan_attributes, ssl_policy_exists, write
from .plan import Steps
from .target_groups import TargetGroups
from .validation import spelled

DEFAULT_SSL_POLICY = "ELBSecurityPolicy-TLS13-1-2-2021-06"

_KIND = "listener"
_MOST_LISTENERS = 50
_GROUP_PROTOCOLS = {
    "TCP": ("TCP", "TCP_UDP"),
    "TLS": ("TCP", "TLS"),
    "UDP": ("UDP", "TCP_UDP"),
    "TCP_UDP": ("TCP_UDP",),
}


class NetworkListeners:
    def __init__(
        self,
        aws: Aws,
        steps: Steps,
        balancer: LoadBalancer,
        ownership: Ownership,
        groups: TargetGroups,
        arn: str | None,
    ) -> None:
        self._aws = aws
        self._steps = steps
        self._balancer = balancer
        self._ownership = ownership
        self._groups = groups
        found = arn and aws.pages("elbv2", "describe_listeners", "Listeners", LoadBalancerArn=arn, PageSize=PAGE_SIZE)
        self._live: dict[int, Json] = {listener["Port"]: listener for listener in found or ()}
        self._is_policy = cache(partial(ssl_policy_exists, aws))
        self._listed = {listener.port: listener for listener in balancer.listeners or ()}
        self.arns: dict[int, str] = {port: listener["ListenerArn"] for port, listener in self._live.items()}

    def purge_candidates(self) -> list[str]:
        """Return the ARNs of the listeners whose tags decide whether they stay."""
        if self._balancer.listeners is None or self._ownership.purge != "owned":
            return []
        return [arn for port, arn in self.arns.items() if port not in self._listed]

    def plan(self, tags: dict[str, dict[str, str]], balancer_arn: Callable[[], str]) -> set[str]:
        """Return the names of the target groups that listeners use afterwards."""
        leaving = [port for port in sorted(self._live) if self._is_leaving(port, tags)]
        wanted = [listener for _, listener in sorted(self._listed.items()) if not listener.absent]
        total = len({*self._live, *(listener.port for listener in wanted)})
        if total - len(leaving) > _MOST_LISTENERS:
            problem = (
                f"it would have {total - len(leaving)} listeners, and AWS allows {_MOST_LISTENERS}. Add a balancer."
            )
            self._steps.object_to(f"load balancer {self._balancer.name}", [problem])
        # Old listeners go last, except for as many as must make room.
        early = max(0, total - _MOST_LISTENERS)
        self._plan_removals(leaving[:early])
        forwards = {port: self._forwards_to(live) for port, live in self._live.items() if port not in leaving}
        for listener in wanted:
            self._plan_listener(listener, balancer_arn)
            if listener.target_group:
                forwards[listener.port] = [self._groups.name_of(listener.target_group)]
        self._plan_removals(leaving[early:])
        return {name for names in forwards.values() for name in names}

    def _is_leaving(self, port: int, tags: dict[str, dict[str, str]]) -> bool:
        if port in self._listed:
            return self._listed[port].absent
        owned = self._ownership.owns(tags.get(self.arns[port], {}))
        return self._balancer.listeners is not None and self._ownership.purges(owned)

    def _plan_removals(self, ports: list[int]) -> None:
        for port in ports:
            self._steps.note(Change("delete", _KIND, self._title(port), self._described(self._live[port]), None))
            self._steps.then(delete, self._aws, "delete_listener", ListenerArn=self.arns.pop(port))

    def _plan_listener(self, listener: Listener, balancer_arn: Callable[[], str]) -> None:
        port = listener.port
        title = self._title(listener.port)
        live = self._live.get(port)
        have = self._described(live) if live else {}
        extras: set[str] = set()
        if live and have["protocol"] == "TLS" and listener.certificates:
            extras = self._extra_certificates(live["ListenerArn"])
            have["certificates"] = _default_first([*have["certificates"], *extras])
        want = self._wanted(listener, have)
        self._steps.object_to(f"listener {port}", self._problems(listener, have, want))
        if live:
            # A listener that stops being TLS loses its TLS settings, and the diff should say so.
            changed = self._steps.update(_KIND, title, have, dict.fromkeys(have, "") | want)
            if changed:
                self._steps.then(self._modify, port, have, want, changed, extras)
        else:
            self.arns[port] = placeholder(_KIND, title)
            self._steps.note(Change("create", _KIND, title, None, want))
            self._steps.then(self._create, port, want, balancer_arn)
        existing_arn = live["ListenerArn"] if live else None
        arn = partial(self.arns.__getitem__, port)
        plan_attributes(self._aws, self._steps, _KIND, title, listener.attributes, existing_arn, arn)

    def _wanted(self, listener: Listener, have: Json) -> Json:
        group = self._groups.name_of(listener.target_group) if listener.target_group else have.get("target_group")
        natural = self._groups.settings(group)["protocol"] if group in self._groups.arns else "TCP"
        protocol = spelled(listener.protocol, "network") or (
            "TLS" if listener.certificates else have.get("protocol", natural)
        )
        want = {"protocol": protocol, "target_group": group}
        if protocol == "TLS":
            stated = listener.certificates
            want["certificates"] = have.get("certificates", []) if stated is None else _default_first(stated)
            want["ssl_policy"] = listener.ssl_policy or have.get("ssl_policy") or DEFAULT_SSL_POLICY
            want["alpn_policy"] = listener.alpn_policy or have.get("alpn_policy", "None")
        return want

    def _problems(self, listener: Listener, have: Json, want: Json) -> list[str]:
        protocol = want["protocol"]
        group = want["target_group"]
        problems = []
        if protocol == "TLS" and not want["certificates"]:
            problems.append("a TLS listener needs a certificate. Give one, or use TCP to pass TLS through.")
        if protocol != "TLS" and (listener.certificates or listener.ssl_policy or listener.alpn_policy):
            problems.append(f"a {protocol} listener has no certificates or TLS policies. Leave them out, or use TLS.")
        elif (
            listener.ssl_policy
            and listener.ssl_policy != have.get("ssl_policy")
            and not self._is_policy(listener.ssl_policy)
        ):
            problems.append(
                f"there is no TLS policy {listener.ssl_policy}. `aws elbv2 describe-ssl-policies` lists them."
            )
        if not group:
            problems.append("it has nowhere to forward to. Give its target_group.")
        elif group in self._groups.arns:
            found = self._groups.settings(group).get("protocol")
            fitting = _GROUP_PROTOCOLS.get(protocol)
            if fitting and found not in fitting:
                problems.append(
                    f"a {protocol} listener cannot forward to the {found} group {group}. "
                    f"Use a {' or '.join(fitting)} group."
                )
        elif listener.target_group and not is_placeholder(group):
            near = suggestion(group, self._groups.arns)
            problems.append(f"there is no target group {group}.{near} To have it created, list it in target_groups.")
        return problems

    def _create(self, port: int, want: Json, balancer_arn: Callable[[], str]) -> None:
        tags = tag_list({**self._balancer.tags, **self._ownership.tags}) or None
        params = self._params({key: value for key, value in want.items() if (key, value) != ("alpn_policy", "None")})
        created = write(self._aws, "create_listener", LoadBalancerArn=balancer_arn(), Port=port, Tags=tags, **params)
        self.arns[port] = created["Listeners"][0]["ListenerArn"]
        self._change_certificates("add", port, want.get("certificates", [])[1:])

    def _modify(self, port: int, have: Json, want: Json, changed: Json, extras: set[str]) -> None:
        default, *others = want.get("certificates") or [None]
        was_tls = have["protocol"] == "TLS"
        recertified = bool(changed.get("certificates"))
        if was_tls and recertified:
            # Before the default changes, so that no name is served the wrong certificate in between.
            self._change_certificates("add", port, set(others) - extras)
        if set(changed) != {"certificates"} or have["certificates"][:1] != [default]:
            sent = {
                key: value
                for key, value in want.items()
                if key in changed or key not in ("target_group", "alpn_policy")
            }
            write(self._aws, "modify_listener", ListenerArn=self.arns[port], **self._params(sent))
        if recertified:
            extras = self._extra_certificates(self.arns[port])
            self._change_certificates("add", port, set(others) - extras)
            self._change_certificates("remove", port, extras - {default, *others})

    def _params(self, fields: Json) -> Json:
        params = {"Protocol": fields["protocol"], "SslPolicy": fields.get("ssl_policy")}
        if "target_group" in fields:
            params["DefaultActions"] = [
                {"Type": "forward", "TargetGroupArn": self._groups.arns[fields["target_group"]]}
            ]
        if "certificates" in fields:
            params["Certificates"] = [{"CertificateArn": fields["certificates"][0]}]
        if "alpn_policy" in fields:
            params["AlpnPolicy"] = [fields["alpn_policy"]]
        return params

    def _change_certificates(self, verb: str, port: int, arns: Iterable[str]) -> None:
        # AWS takes one certificate in a call.
        for arn in sorted(arns):
            certificates = [{"CertificateArn": arn}]
            write(self._aws, f"{verb}_listener_certificates", ListenerArn=self.arns[port], Certificates=certificates)

    def _extra_certificates(self, arn: str) -> set[str]:
        found = self._aws.pages("elbv2", "describe_listener_certificates", "Certificates", ListenerArn=arn)
        return {certificate["CertificateArn"] for certificate in found if not certificate.get("IsDefault")}

    def _described(self, live: Json) -> Json:
        have: Json = {"protocol": live["Protocol"], "target_group": ", ".join(self._forwards_to(live))}
        if live["Protocol"] == "TLS":
            have["certificates"] = [certificate["CertificateArn"] for certificate in live.get("Certificates", ())][:1]
            have["ssl_policy"] = live.get("SslPolicy")
            have["alpn_policy"] = (live.get("AlpnPolicy") or ["None"])[0]
        return have

    def _forwards_to(self, live: Json) -> list[str]:
        actions = live.get("DefaultActions", ())
        parts = (part for one in actions for part in (one, *one.get("ForwardConfig", {}).get("TargetGroups", ())))
        return sorted({self._groups.name_of(part["TargetGroupArn"]) for part in parts if part.get("TargetGroupArn")})

    def _title(self, port: int) -> str:
        return f"{self._balancer.name}:{port}"


def _default_first(certificates: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(certificates))
    return distinct[:1] + sorted(distinct[1:])
