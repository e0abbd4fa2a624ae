"""Where a manifest seats the operator, and which names it gives the mirror."""

import pytest
import yaml
from slipway_lab.dataplane.addresses import aws_names, mirror_names
from slipway_lab.site import read_manifest


@pytest.fixture
def site_of(tmp_path):
    def read(**spec):
        cluster = {"kind": "Cluster", "spec": {"kubernetesVersion": "v1.34.3", "networkCIDR": "10.0.0.0/16"} | spec}
        (tmp_path / "cluster.yaml").write_text(yaml.safe_dump(cluster))
        return read_manifest(tmp_path)

    return read


@pytest.mark.parametrize(
    ("access", "source"),
    [
        (None, "198.51.100.10"),
        (["192.0.2.0/24", "0.0.0.0/0"], "198.51.100.10"),
        (["2001:db8::/32", "pl-12345678", "192.0.2.7/32"], "192.0.2.7"),
        (["10.0.0.0/16", "192.0.2.0/24"], "192.0.2.254"),
    ],
)
def test_operator_outside_comes_from_an_admitted_address_outside(site_of, access, source):
    site = site_of(kubernetesApiAccess=access, sshAccess=["192.0.2.22/32"])
    assert (site.api_source, site.ssh_source, site.on_vpn) == (source, "192.0.2.22", False)


def test_private_zone_seats_the_operator_inside(site_of):
    site = site_of(kubernetesApiAccess=["10.0.0.0/16"], topology={"dns": {"type": "Private"}})
    assert (site.api_source, site.on_vpn) == ("10.0.255.254", True)


def test_release_url_is_mirrored_under_its_own_name(site_of):
    site = site_of(kubernetesVersion="https://files.example.org/k8s/v1.33.4/")
    assert site.kubernetes_version == "1.33.4"
    assert site.file_mirrors["https://files.example.org/k8s/v1.33.4"] == "release/v1.33.4"
    assert "files.example.org" in mirror_names(site)


def test_china_has_only_its_own_names():
    assert "sts.cn-north-1.amazonaws.com.cn" in aws_names("cn-north-1")
    assert "sts.amazonaws.com" not in aws_names("cn-north-1")
