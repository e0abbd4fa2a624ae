"""The API server's settings. Whatever they say, Node and RBAC authorization and NodeRestriction stay on."""

import difflib

from ...module_utils.common.contract.node_config import Flags
from .options import as_flags, read_options
from .section import Section

REQUIRED_MODES = ("Node", "RBAC")
NODE_RESTRICTION = "NodeRestriction"

# A later version may have plugins that these tables lack.
PLUGINS_KNOWN_UNTIL = 34
LASTING_PLUGINS = """
    AlwaysAdmit AlwaysDeny AlwaysPullImages CertificateApproval CertificateSigning CertificateSubjectRestriction
    DefaultIngressClass DefaultStorageClass DefaultTolerationSeconds DenyServiceExternalIPs EventRateLimit
    ExtendedResourceToleration ImagePolicyWebhook LimitPodHardAntiAffinityTopology LimitRanger MutatingAdmissionWebhook
    NamespaceAutoProvision NamespaceExists NamespaceLifecycle NodeRestriction OwnerReferencesPermissionEnforcement
    PersistentVolumeClaimResize PodNodeSelector PodSecurity PodTolerationRestriction Priority ResourceQuota RuntimeClass
    ServiceAccount StorageObjectInUseProtection TaintNodesByCondition ValidatingAdmissionWebhook
"""
PLUGINS_SINCE = {
    **dict.fromkeys(LASTING_PLUGINS.split(), 0),
    "ValidatingAdmissionPolicy": 26,
    "ClusterTrustBundleAttest": 27,
    "MutatingAdmissionPolicy": 32,
    "PodTopologyLabels": 33,
}
PLUGINS_UNTIL = {"PodSecurityPolicy": 24, "SecurityContextDeny": 29, "PersistentVolumeLabel": 30}

_ENABLING = ("admissionControl", "enableAdmissionPlugins", "appendAdmissionPlugins")
_READ_HERE = (*_ENABLING, "disableAdmissionPlugins", "authorizationMode", "additionalServiceAccountIssuers", "env")
# The API server does not start if the first of a pair is set without the second.
_NEEDS = (("oidcIssuerURL", "oidcClientID"), ("oidcClientID", "oidcIssuerURL"))


def read_api_server(section: Section, minor: int) -> Flags:
    options = read_options(section, minor, (*_READ_HERE, "serviceNodePortRange", "serviceClusterIPRange"))
    for field, needed in _NEEDS:
        if field in options and needed not in options:
            section.error(needed, "missing", f"The API server does not take {field} without this. Add it.")
    for field in ("oidcIssuerURL", "serviceAccountJWKSURI"):
        section.matching(field, r"https://\S+", "an HTTPS URL")
    if "authenticationConfigFile" in options and any(field.startswith("oidc") for field in options):
        message = "The API server does not take this together with the oidc fields. Move them into the file."
        section.error("authenticationConfigFile", "conflict", message)
    for field in ("auditLogPath", "auditWebhookConfigFile"):
        if field in options and "auditPolicyFile" not in options:
            section.warning(field, "no-effect", "With no auditPolicyFile, no event is recorded. Add one.")
    disabled = _disabled_plugins(section, minor)
    enabled = [name for field in _ENABLING for name in _plugins(section, field, minor) if name not in disabled]
    options["enableAdmissionPlugins"] = tuple(dict.fromkeys([NODE_RESTRICTION, *enabled]))
    options["authorizationMode"] = _authorization_modes(section)
    return as_flags({**options, "disableAdmissionPlugins": tuple(disabled)} if disabled else options)


def read_environment(section: Section) -> dict[str, str]:
    environment = {}
    for entry in section.children("env"):
        entry.required("name", "Name the variable.")
        if name := entry.matching("name", r"[A-Za-z_]\w*", "the name of a variable"):
            environment[name] = entry.text("value")
    return environment


def admission_plugins(minor: int) -> set[str]:
    lasting = {name for name, since in PLUGINS_SINCE.items() if since <= minor}
    return lasting | {name for name, until in PLUGINS_UNTIL.items() if minor <= until}


def _plugins(section: Section, field: str, minor: int) -> list[str]:
    known = admission_plugins(minor or PLUGINS_KNOWN_UNTIL)
    names = []
    for name in (part.strip() for entry in section.texts(field) for part in entry.split(",")):
        if name in known or (minor > PLUGINS_KNOWN_UNTIL and name not in PLUGINS_UNTIL):
            names.append(name)
        elif name == "PersistentVolumeLabel" or (name in PLUGINS_UNTIL and field.startswith("disable")):
            section.warning(field, "obsolete", f"Kubernetes 1.{minor} no longer has {name}, so it is left out.")
        else:
            near = [] if name in PLUGINS_UNTIL else difflib.get_close_matches(name, known, 1, 0.85)
            advice = f"Did you mean {near[0]}?" if near else "Remove it."
            section.error(field, "value", f"Kubernetes 1.{minor} has no admission plugin {name}. {advice}")
    return names


def _disabled_plugins(section: Section, minor: int) -> list[str]:
    names = _plugins(section, "disableAdmissionPlugins", minor)
    if NODE_RESTRICTION in names:
        message = f"{NODE_RESTRICTION} stays on: without it, one node could alter every other."
        section.warning("disableAdmissionPlugins", "obsolete", message)
    return [name for name in names if name != NODE_RESTRICTION]


def _authorization_modes(section: Section) -> tuple[str, ...]:
    key = "authorizationMode"
    usable = {mode.lower(): mode for mode in (*REQUIRED_MODES, "Webhook")}
    asked = [mode.strip().lower() for mode in section.text(key).split(",") if mode.strip()]
    if unknown := set(asked) - {*usable, "alwaysallow"}:
        section.error(key, "value", f"Slipway has no mode {min(unknown)}. Choose from {', '.join(usable.values())}.")
    stated = list(dict.fromkeys(usable[mode] for mode in asked if mode in usable))
    modes = (*(mode for mode in REQUIRED_MODES if mode not in stated), *stated)
    if asked and not unknown and [mode.lower() for mode in modes] != asked:
        section.warning(key, "obsolete", f"Slipway always uses Node and RBAC authorization: here {','.join(modes)}.")
    if ("Webhook" in modes) != bool(section.text("authorizationWebhookConfigFile")):
        section.error(key, "conflict", "The mode Webhook and authorizationWebhookConfigFile go together. Give both.")
    return modes
