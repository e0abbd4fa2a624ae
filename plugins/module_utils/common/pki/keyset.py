"""kOps' keyset.yaml: the generations of one certificate authority."""

from __future__ import annotations

from base64 import b64decode, b64encode
from dataclasses import dataclass, field

from ..errors import SlipwayError
from ..libraries import fast_yaml_loader, yaml
from .certificates import Authority, certificate_pem, key_pem, load_certificate, load_key, new_authority

KUBERNETES_CA = "kubernetes-ca"
AGGREGATOR_CA = "apiserver-aggregator-ca"
SERVICE_ACCOUNT = "service-account"
ETCD_CLIENTS_CA = "etcd-clients-ca"
# An annotation of kubernetes-ca. When it rises, every machine replaces its own certificates.
LEAF_GENERATION = "slipway/leaf-generation"


def etcd_peers_ca(etcd_cluster: str) -> str:
    return f"etcd-peers-ca-{etcd_cluster}"


@dataclass(frozen=True)
class Keypair:
    certificate: bytes
    key: bytes = field(repr=False)


@dataclass(frozen=True)
class Keyset:
    name: str
    primary_id: str
    # Trusted generations only, oldest first.
    keypairs: dict[str, Keypair]
    leaf_generation: int = 0

    @property
    def bundle(self) -> str:
        return "".join(keypair.certificate.decode().rstrip() + "\n" for keypair in self.keypairs.values())

    def keypair(self, keypair_id: str) -> Keypair:
        keypair = self.keypairs.get(keypair_id)
        if keypair is None or not keypair.key:
            raise SlipwayError(f"Keyset {self.name} has no private key {keypair_id}. Restore the state store.")
        return keypair

    def authority(self, keypair_id: str | None = None) -> Authority:
        keypair = self.keypair(keypair_id or self.primary_id)
        return Authority(load_certificate(keypair.certificate), load_key(keypair.key))


def new_keyset_text(name: str) -> bytes:
    authority = new_authority(name)
    keypair_id = str(authority.certificate.serial_number)
    item = {
        "id": keypair_id,
        "publicMaterial": b64encode(certificate_pem(authority.certificate)).decode(),
        "privateMaterial": b64encode(key_pem(authority.key)).decode(),
    }
    document = {
        "apiVersion": "kops.k8s.io/v1alpha2",
        "kind": "Keyset",
        "metadata": {"name": name},
        "spec": {"type": "Keypair", "primaryId": keypair_id, "keys": [item]},
    }
    return yaml.safe_dump(document).encode()


def parse_keyset(name: str, text: bytes) -> Keyset:
    try:
        document = yaml.load(text, fast_yaml_loader())
        spec = document["spec"]
        notes = (document.get("metadata") or {}).get("annotations") or {}
        trusted = [item for item in spec["keys"] if not item.get("distrustTimestamp") and str(item["id"]).isdigit()]
        keypairs = {
            str(item["id"]): Keypair(b64decode(item["publicMaterial"]), b64decode(item.get("privateMaterial") or ""))
            for item in sorted(trusted, key=lambda item: int(item["id"]))
        }
        stated = str(spec.get("primaryId"))
        primary = stated if stated in keypairs else list(keypairs)[-1]
        return Keyset(name, primary, keypairs, int(notes.get(LEAF_GENERATION, 0)))
    except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError):
        # The parser's own message could quote a private key.
        raise SlipwayError(f"Keyset {name} in the state store is damaged. Restore it from a backup.") from None
