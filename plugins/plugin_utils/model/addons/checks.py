"""Add-on settings that are wrong only together, or only with the rest of the cluster."""

from __future__ import annotations

from ...clouds.aws.addons.ecr import NEEDED_SINCE, has_provider
from ...clouds.aws.addons.scaling import scaled_groups
from ...clouds.aws.model.partitions import partition_of
from ...manifest.addons_spec import Options
from ...manifest.documents import Manifest
from ...manifest.section import Section
from ...manifest.spec import Cluster, Role
from ..plan import Plan
from . import calico, cilium
from .credentials import account_roles
from .declaration import NAMESPACE

CALICO_NFTABLES_SINCE = 31
HIGHEST_ID_WITH_ENI = 127
# The Kubernetes version from which the autoscaler has each one's flag.
AUTOSCALER_SINCE = {"skipNodesWithCustomControllerPods": 27}


def check_addons(plan: Plan, manifest: Manifest) -> None:
    cluster, spec = plan.cluster, manifest.cluster.spec
    chosen, plugin = cluster.addons.chosen, cluster.network.plugin
    section, options = spec.child(f"networking.{plugin}"), chosen.get(f"networking.{plugin}", {})
    installed = next((addon.version for addon in plan.addons if addon.name == plugin), "")
    if options.get("version", installed).removeprefix("v") != installed:
        message = f"With Kubernetes {cluster.software.kubernetes}, {plugin} {installed} is installed."
        section.warning("version", "obsolete", f"{message} Only another patch release of it can be chosen.")
    if plugin == "calico":
        _check_calico(cluster, section, options)
    elif plugin == "cilium":
        _check_cilium(cluster, section, options)
    elif plugin == "amazonvpc":
        _check_amazon_vpc(cluster, section, options)
    elif plugin == "flannel":
        _check_flannel(cluster, section, options)
    has_services = cluster.components.proxy_mode or plugin == "cilium" or options.get("bpfEnabled")
    if cluster.network.has_plugin_addon and not has_services:
        message = f"{plugin} reaches the API through a Service, and without kube-proxy nothing serves those."
        spec.error("kubeProxy.enabled", "conflict", f"{message} Keep kube-proxy, or use cilium or calico's bpfEnabled.")
    if "clusterAutoscaler" in chosen:
        _check_autoscaler(cluster, spec.child("clusterAutoscaler"))
    _check_ecr(cluster, spec)
    _check_roles(plan, spec)
    names = [addon.name for addon in plan.addons]
    for name in sorted({name for name in names if names.count(name) > 1}):
        spec.origin.findings.error("duplicate", "slipway_addons", f"Two add-ons are named {name}. Rename yours.")


def _check_calico(cluster: Cluster, section: Section, options: Options) -> None:
    mode, idle = calico.tunnel_mode(options), "ipipMode" if calico.uses_vxlan(options) else "vxlanMode"
    if options.get(idle, "Never") != "Never":
        section.error(idle, "conflict", "encapsulationMode chooses the other tunnel. Change it, or remove this.")
    if mode != "Always" and calico.source_check(options) == "Enable":
        message = f"In mode {mode}, pods' packets go bare within a subnet, and EC2's source check drops them."
        section.error("awsSrcDstCheck", "no-route", f"{message} Write Disable, or use the mode Always.")
    elif mode != "Always" and calico.source_check(options) == "DoNothing":
        message = f"In mode {mode}, pods reach their subnet's other nodes only if EC2's source check is off."
        section.warning("awsSrcDstCheck", "no-route", f"{message} Turn it off yourself, or write Disable.")
    subnets = {subnet.id or subnet.name for g in cluster.groups if g.role != Role.BASTION for subnet in g.subnets}
    if mode == "Never" and len(subnets) > 1:
        key = "vxlanMode" if calico.uses_vxlan(options) else "ipipMode"
        section.error(key, "no-route", "With no tunnel, nothing routes pods between subnets. Use CrossSubnet.")
    if options.get("nftablesMode", "Disabled") != "Disabled" and cluster.software.minor < CALICO_NFTABLES_SINCE:
        message = f"The Calico of Kubernetes before 1.{CALICO_NFTABLES_SINCE} has no such mode. Remove this."
        section.error("nftablesMode", "conflict", message)


def _check_cilium(cluster: Cluster, section: Section, options: Options) -> None:
    eni, tunnel = cluster.network.pods_in_vpc, options.get("tunnel")
    if tunnel and eni != (tunnel == "disabled"):
        message = "Pods need a tunnel, unless ipam is eni, which takes none. Remove this."
        section.error("tunnel", "conflict", message)
    if options.get("clusterName", name := cilium.cluster_name(cluster, options)) != name:
        section.warning("clusterName", "obsolete", f"Cilium takes no such name any more, so it is told {name}.")
    if eni and options.get("clusterID", 0) > HIGHEST_ID_WITH_ENI:
        section.error(
            "clusterID", "conflict", f"With ipam eni, Cilium takes ids up to {HIGHEST_ID_WITH_ENI}. Lower it."
        )
    if cilium.encryption(options) == "ipsec":
        message = (
            "The agents start once kube-system has the Secret cilium-ipsec-keys, and Slipway reads no kOps secret."
        )
        section.warning("enableEncryption", "no-file", f"{message} Bring it with spec.addons, or use wireguard.")
    if options.get("enableBPFMasquerade") and cluster.components.proxy_mode and not options.get("enableNodePort"):
        section.error("enableBPFMasquerade", "conflict", "This works only with enableNodePort. Turn that on too.")
    if options.get("ingress.enabled") and options.get("enableL7Proxy") is False:
        section.error("ingress.enabled", "conflict", "Ingresses are served by the L7 proxy. Remove enableL7Proxy.")
    elif options.get("ingress.enabled") and cluster.components.proxy_mode and not options.get("enableNodePort"):
        message = "Cilium serves Ingresses only where it serves node ports too. Turn enableNodePort on."
        section.warning("ingress.enabled", "no-effect", message)


def _check_flannel(cluster: Cluster, section: Section, options: Options) -> None:
    has_arm = any(group.architecture != "amd64" and group.role != Role.BASTION for group in cluster.groups)
    if has_arm and options.get("backend", "udp") == "udp":
        section.error("backend", "conflict", "Flannel's udp backend is built for amd64 only. Write vxlan.")


def _check_amazon_vpc(cluster: Cluster, section: Section, options: Options) -> None:
    is_mirrored = cluster.software.image_proxy or cluster.software.image_registry
    for key in ("imageName", "initImageName"):
        if partition_of(cluster.region).name != "aws" and not is_mirrored and key not in options:
            message = f"The usual image is in us-west-2, where roles of {cluster.region} cannot log in."
            section.error(key, "missing", f"{message} Name the one in your region's EKS registry.")


def _check_autoscaler(cluster: Cluster, section: Section) -> None:
    if not scaled_groups(cluster):
        section.warning("enabled", "no-effect", "No group of workers may be scaled, so no autoscaler is installed.")
    for key, since in AUTOSCALER_SINCE.items():
        if key in section and cluster.software.minor < since:
            section.error(key, "conflict", f"The autoscaler has this from 1.{since} on. Remove it.")


def _check_roles(plan: Plan, spec: Section) -> None:
    iam, key = plan.cluster.iam, "iam.useServiceAccountExternalPermissions"
    accounts = {role.name for role in account_roles(plan.cluster, plan.addons)}
    if (
        accounts
        and not iam.issuer.startswith("https://")
        and "serviceAccountIssuerDiscovery.discoveryStore" not in spec
    ):
        message = "IAM trusts service accounts only if it can read their issuer's keys."
        spec.error(key, "missing", f"{message} Set serviceAccountIssuerDiscovery.discoveryStore.")
    elif accounts and not iam.audiences:
        message = "The add-ons' roles trust an IAM OIDC provider, and none is made."
        spec.warning(
            key, "no-effect", f"{message} Set serviceAccountIssuerDiscovery.enableAWSOIDCProvider, or make it."
        )
    for name in sorted(accounts & {role.name for role in iam.service_accounts if role.namespace == NAMESPACE}):
        message = f"The service account {name} is an add-on's, and has a role already. Remove its entry."
        spec.error("iam.serviceAccountExternalPermissions", "duplicate", message)


def _check_ecr(cluster: Cluster, spec: Section) -> None:
    lacking = [group for group in cluster.groups if group.role != Role.BASTION and not has_provider(cluster, group)]
    if lacking and cluster.iam.pulls_from_ecr and cluster.software.minor >= NEEDED_SINCE:
        message = "With slipway_cloud_controller off, kubelets get no ecr-credential-provider to log in to ECR with."
        spec.warning("iam.allowContainerRegistry", "no-effect", f"{message} Give pods an imagePullSecret.")
    if any(group.host.containerd.mirrors_in_ecr for group in lacking):
        message = "This takes ecr-credential-provider, which comes with iam.allowContainerRegistry."
        spec.warning("containerd.useECRCredentialsForMirrors", "no-effect", message)
