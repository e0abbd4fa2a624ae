"""From a manifest's documents to the Spec."""

import re
from urllib.parse import unquote

from ..core.settings import Settings
from .access import read_api, read_ssh
from .addons import read_addons
from .addresses import access_list
from .buckets import bucket_location
from .components import read_components
from .dialect import Dialect
from .documents import Manifest
from .egress import read_proxy
from .etcd import read_etcd
from .foreign import remove_foreign_fields
from .groups import read_cloud_labels, read_groups
from .network import DNS_NAME, read_network
from .section import Section
from .software import read_software
from .spec import Cluster, Dns, Iam, StoreLocation

STATED_ISSUER = "kubeAPIServer.serviceAccountIssuer"
GOSSIP_SUFFIX = ".k8s.local"

_SWIFT = re.compile(r"swift://([\w.-]{1,255})(?:/([\w./=+@-]+))?", re.ASCII)


def read_common_fields(manifest: Manifest, settings: Settings, dialect: Dialect) -> Cluster:
    """Read the fields that all clouds share. The cloud's own reader calls this, and adds the rest."""
    name = manifest.cluster.name
    spec = manifest.cluster.spec
    if not re.fullmatch(DNS_NAME, name):
        message = "A cluster's name is a DNS name in lower case, such as prod.example.com. Rename it."
        manifest.cluster.top.error("metadata.name", "value", message)
    remove_foreign_fields(manifest, dialect)
    network = read_network(spec, dialect)
    groups = read_groups(manifest.groups, network, spec, dialect)
    dns = spec.choice("topology.dns.type", {kind.value: kind for kind in Dns}, Dns.PUBLIC)
    api = read_api(name, spec, network, groups, dialect)
    store = _store(spec, name, dialect)
    return Cluster(
        name=name,
        cloud=spec.text("cloudProvider").lower(),
        dialect=dialect,
        region="",
        store=store,
        software=read_software(spec, settings),
        network=network,
        dns=Dns.NONE if name.endswith(GOSSIP_SUFFIX) else dns,
        dns_zone=spec.text("dnsZone"),
        api=api,
        ssh=read_ssh(manifest, network, groups, settings.ssh_public_key, dialect),
        groups=groups,
        etcd=read_etcd(spec, groups, dialect),
        iam=Iam(issuer=spec.text(STATED_ISSUER)),
        cloud_labels=read_cloud_labels(spec),
        node_port_access=access_list(spec, "nodePortAccess"),
        components=read_components(spec, network.plugin),
        addons=read_addons(manifest, network, settings),
        proxy=read_proxy(spec, (name, api.public_name), network, settings.logins),
        push_reason="The state store is a folder" if store.scheme == "file" else "",
    )


def _store(spec: Section, name: str, dialect: Dialect) -> StoreLocation:
    swift = f"swift://CONTAINER/{name}, " if dialect.has_swift else ""
    advice = f"Write {swift}s3://BUCKET/{name}, or file:///FOLDER/{name}."
    url = spec.required("configBase", f"It is where the cluster's keys are kept. {advice}").rstrip("/")
    if place := bucket_location(url):
        return StoreLocation(place.bucket, place.path or name)
    if dialect.has_swift and (match := _SWIFT.fullmatch(url)):
        return StoreLocation(match[1], match[2] or name, "swift")
    if url.startswith(("file:///", "/")):
        return StoreLocation("", unquote(url.removeprefix("file://")), "file")
    if url:
        spec.error("configBase", "value", f"Slipway cannot keep state in {url}. {advice}")
    return StoreLocation("", "")
