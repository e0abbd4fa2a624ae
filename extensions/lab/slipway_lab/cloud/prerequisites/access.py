"""The key pair, instance profiles and managed policies that a manifest names."""

import json

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from moto.iam.models import ManagedPolicy

from ...manifest import Manifest, texts_at
from ..accounts import ACCOUNT
from ..calls import invoke
from ..world import Region


def _policy(**statement: object) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


_EVERYTHING = _policy(Action="*", Resource="*")


class _NamedPolicy(ManagedPolicy):
    """A policy under the very ARN that a manifest gives, whichever account and partition that is in."""

    def __init__(self, region: Region, arn: str, document: str) -> None:
        self._arn = arn
        super().__init__(arn.rpartition("/")[2], ACCOUNT, region.name, document=document)

    @property
    def arn(self) -> str:
        return self._arn


def create_key_pair(region: Region, manifest: Manifest, public_key: str | None) -> None:
    name = manifest.text("sshKeyName")
    if name and name not in region.ec2.key_pairs:
        unused = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
        material = public_key.strip().encode() if public_key else unused
        invoke(region, "ec2", "ImportKeyPair", KeyName=name, PublicKeyMaterial=material)


def create_instance_profiles(region: Region, manifest: Manifest) -> None:
    trust = _policy(Action="sts:AssumeRole", Principal={"Service": "ec2.amazonaws.com"})
    for arn in texts_at(manifest.groups, "iam.profile"):
        name = arn.rpartition("/")[2]
        if all(each.name != name for each in region.iam.instance_profiles.values()):
            invoke(region, "iam", "CreateRole", RoleName=name, AssumeRolePolicyDocument=trust)
            invoke(region, "iam", "PutRolePolicy", RoleName=name, PolicyName=name, PolicyDocument=_EVERYTHING)
            invoke(region, "iam", "CreateInstanceProfile", InstanceProfileName=name)
            invoke(region, "iam", "AddRoleToInstanceProfile", InstanceProfileName=name, RoleName=name)


def create_policies(region: Region, manifest: Manifest) -> None:
    # Attached policies must not hide a right that a role lacks, nor a boundary take one away.
    attached = texts_at(manifest.spec, "externalPolicies.*", "iam.serviceAccountExternalPermissions.aws.policyARNs")
    documents = dict.fromkeys(attached, _policy(Action="sts:GetCallerIdentity", Resource="*"))
    documents |= dict.fromkeys(texts_at(manifest.spec, "iam.permissionsBoundary"), _EVERYTHING)
    for arn, document in documents.items():
        region.iam.managed_policies.setdefault(arn, _NamedPolicy(region, arn, document))  # type: ignore[abstract]
