"""What a manifest finds by name: buckets, the hosted zone and the API's certificate."""

import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from moto.acm.models import CertBundle

from ...dataplane import addresses
from ...manifest import STORES, Manifest, texts_at
from .. import simulator
from ..accounts import ACCOUNT
from ..calls import invoke
from ..services import acm, s3
from ..world import Region


def create_buckets(region: Region, manifest: Manifest) -> None:
    stores = (re.match(r"s3://([^/]+)", url) for url in texts_at(manifest.spec, *STORES))
    names = [store[1] for store in stores if store] + texts_at(manifest.spec, "api.loadBalancer.accessLog.bucket")
    for name in names:
        if name not in s3.buckets(region).buckets:
            s3.buckets(region).create_bucket(name, region.name)
            s3.secure_new_bucket(region, name)
            s3.buckets(region).put_bucket_versioning(name, "Enabled")


def publish_discovery_bucket(region: Region, manifest: Manifest) -> None:
    place = re.match(r"s3://(([^/]+).*?)/*$", manifest.text("serviceAccountIssuerDiscovery.discoveryStore"))
    if place:
        files = f"arn:{region.partition}:s3:::{place[1]}/*"
        statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": files}
        s3.buckets(region).delete_public_access_block(place[2])
        s3.buckets(region).put_bucket_policy(place[2], json.dumps({"Statement": [statement]}).encode())


def create_hosted_zone(region: Region, manifest: Manifest) -> None:
    kind, given = manifest.text("topology.dns.type", "topology.dns").lower(), manifest.text("dnsZone")
    if kind == "none" or manifest.name.endswith(".k8s.local"):
        return
    parent = manifest.name.partition(".")[2]
    name = (given if "." in given else parent if "." in parent else manifest.name).rstrip(".").lower() + "."
    zone_id = given if "." not in given else ""
    zones, private = simulator.backend("route53", region.partition).zones, kind == "private"
    if zone_id in zones or (
        not zone_id and any((each.name, each.private_zone) == (name, private) for each in zones.values())
    ):
        return
    settings = {"Name": name, "CallerReference": f"{name}{kind}{zone_id}", "HostedZoneConfig": {"PrivateZone": private}}
    if private:
        # A private zone cannot be without a VPC, and the cluster's own may not exist yet.
        shared = manifest.text("networkID")
        vpc_id = shared if shared in region.ec2.vpcs else region.ec2.default_vpc.id
        settings["VPC"] = {"VPCId": vpc_id, "VPCRegion": region.name}
    made = invoke(region, "route53", "CreateHostedZone", **settings)["HostedZone"]["Id"].rpartition("/")[2]
    if zone_id:
        zones[zone_id] = zones.pop(made)
        zones[zone_id].resource_id = zone_id
    if private:
        _name_outside_hosts(region, manifest, name, zone_id or made)


def _name_outside_hosts(region: Region, manifest: Manifest, zone: str, zone_id: str) -> None:
    """A private zone hides the public names under it, so it needs those of the mirrors and the proxy."""
    places = texts_at(manifest.spec, "kubernetesVersion", "assets.*", "egressProxy.httpProxy.host")
    hosts = {f"{urlsplit(place if '://' in place else f'//{place}').hostname}." for place in places}
    for host in sorted(host for host in hosts if host.endswith(f".{zone}")):
        record = {"Name": host, "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": addresses.S3}]}
        batch = {"Changes": [{"Action": "UPSERT", "ResourceRecordSet": record}]}
        invoke(region, "route53", "ChangeResourceRecordSets", HostedZoneId=zone_id, ChangeBatch=batch)


def create_certificate(region: Region, manifest: Manifest) -> None:
    arn = manifest.text("api.loadBalancer.sslCertificate")
    if ":acm:" not in arn:
        return
    # A certificate of another region is made there, and so stays unusable here, as on AWS.
    home = region.cloud.region(arn.split(":")[3])
    if arn not in acm.certificates(home):
        names = [manifest.text("masterPublicName", "api.publicName") or f"api.{manifest.name}"]
        certificate, key = _self_signed([*names, f"api.internal.{manifest.name}"])
        acm.certificates(home)[arn] = CertBundle(ACCOUNT, certificate, key, region=home.name, arn=arn)


def _self_signed(names: list[str]) -> tuple[bytes, bytes]:
    key, now = rsa.generate_private_key(65537, 2048), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, names[0][:64])])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name) for name in names]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem), private
