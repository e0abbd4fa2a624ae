"""Whether a group's next machine would get its config, be accepted, and be able to work with the control plane."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime

from cryptography import x509

from ...module_utils.pki.keyset import KUBERNETES_CA
from ...module_utils.protocol import config_hash
from ..aws.live.identities import role_of
from ..aws.live.reader import Reader
from ..manifest.spec import Role
from ..model.servers import minor_of
from ..prover.certificates import dates_hop
from ..prover.verdicts import Hop, failed, passed, unknown
from ..prover.world import UnseenError
from .boots import Boot, Boots, dig
from .fleet import Template

REBUILD = "Run site.yml, or `kops update cluster` on a cluster that kOps manages."


def is_current(boot: Boot) -> bool:
    stated = boot.kube_env.get("NodeupConfigHash")
    return boot.config_text is not None and stated in (None, "", config_hash(boot.config_text))


def config_hop(boots: Boots, boot: Boot, template: Template) -> Hop:
    try:
        boots.stored(boot.config_path)
    except UnseenError as error:
        return unknown("config", template.id, str(error))
    stated = boot.kube_env.get("NodeupConfigHash")
    if is_current(boot):
        return passed("config", template.id, f"The store has the config that {template.title} names.")
    if not boot.kube_env:
        return unknown("config", template.id, "Its user-data has no kube_env.yaml, and the store no config for it.")
    if not stated:
        return passed("config", template.id, "Its user-data holds the whole config.")
    there = "does not exist" if boot.config_text is None else f"has the hash {config_hash(boot.config_text)}"
    reason = f"{template.title} wants the config with the hash {stated}, and {boot.config_path} {there}."
    return failed("config", template.id, reason, REBUILD)


def role_hop(read: Reader, boots: Boots, boot: Boot, template: Template) -> Hop:
    if not template.has_metadata:
        reason = f"{template.title} turns the metadata service off, so its machines cannot prove who they are."
        return failed("iam", template.id, reason, REBUILD)
    try:
        role, accepted = role_of(read, template.profile), boots.accepted_roles(boot, template.profile)
    except UnseenError as error:
        return unknown("iam", template.profile, str(error))
    if role is None:
        has = f"the instance profile {template.profile}, which holds no role" if template.profile else "no profile"
        return failed("iam", template.profile or template.id, f"{template.title} has {has}.", REBUILD)
    name = role["RoleName"]
    if name in accepted:
        return passed("iam", name, f"The controller accepts this role from {boot.group.name}.")
    refusal = f"{boot.group.name} has the role {name}, in the profile {template.profile}. The controller answers 403."
    return failed("iam", name, refusal, f"Name the profile in the group's spec.iam.profile, or put it back. {REBUILD}")


def skew_hop(boot: Boot, template: Template, api_servers: dict[str, str]) -> Hop:
    """`api_servers` has each running one's version; empty when it cannot be read."""
    own, known = minor_of(boot.kubernetes), {name: version for name, version in api_servers.items() if version}
    for name, version in known.items():
        if own > minor_of(version):
            reason = f"Version skew: {template.title} starts Kubernetes {boot.kubernetes}, and {name} runs {version}."
            fix = "A kubelet may not be newer than an API server. Update the control plane first, or go back."
            return failed("version", template.id, reason, fix)
    if not any(own) or not known or len(known) < len(api_servers):
        names = ", ".join(api_servers.keys() - known.keys()) or boot.group.name
        return unknown("version", template.id, f"The store does not say which Kubernetes {names} runs.")
    return passed("version", template.id, f"No API server is older than {boot.kubernetes}.")


def authority_hops(boot: Boot, template: Template, members: list[Boot]) -> Iterator[Hop]:
    bundles = dig(boot.config, "CAs")
    listed = {**(bundles if isinstance(bundles, dict) else {}), KUBERNETES_CA: boot.ca_bundle}
    for name, bundle in listed.items():
        if certificates := _certificates(str(bundle)):
            # During a rotation, the one that ends last is the one that stays.
            ends = max(certificate.not_valid_after_utc for certificate in certificates)
            yield dates_hop(name, f"The CA {name}", ends, datetime.now(UTC), "Rotate it before then.")
    trusted = set(_certificates(boot.ca_bundle))
    for member in members if boot.group.role == Role.NODE and boot.kube_env.get("ConfigServer") else ():
        if (signing := set(_certificates(member.ca_bundle))) and not trusted & signing:
            yield failed("certificate", template.id, f"{template.title} trusts no CA of the control plane.", REBUILD)
            return


def _certificates(bundle: str) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(bundle.encode())
    except ValueError:
        return []
