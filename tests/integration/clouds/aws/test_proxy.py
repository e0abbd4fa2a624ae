"""What goes through the proxy, and where its password and the mirrors' may appear."""

import json
from base64 import b64decode
from http.server import BaseHTTPRequestHandler

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.download import Downloader, DownloadError
from ansible_collections.slipway.cluster.plugins.module_utils.common.egress import Egress, is_excluded
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.web import Server
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import load_settings

from support.air_gap import as_plain, sent_user_data
from support.aws_account import manifest
from support.mirror import serving
from support.planning import WORKERS, example_with

PASSWORD = 'p@ss: /%$"w0rd'


def proxied(host="proxy.example.com", port=3128, **more):
    return {"egressProxy": {"httpProxy": {"host": host, "port": port}, **more}}


@pytest.mark.parametrize(
    ("entry", "url", "excluded"),
    [
        ("example.com", "https://example.com", True),
        ("Example.com", "https://a.b.example.com/x", True),
        ("example.com", "https://old-example.com", False),
        (".example.com", "https://example.com", False),
        ("*.example.com", "https://a.example.com", True),
        ("example.com:443", "https://example.com", True),
        ("example.com:443", "http://example.com", False),
        ("10.0.0.0/8", "http://10.9.8.7:81", True),
        ("10.0.0.0/8", "http://11.0.0.1", False),
        ("fd00::/8", "https://[fd00::5]", True),
        ("::1", "https://[::1]:8443", True),
        ("*", "https://example.com", True),
    ],
)
def test_exclusions(entry, url, excluded):
    assert is_excluded(url, [entry]) == excluded


def test_all_of_the_cluster_is_excluded_whatever_the_manifest_lists():
    planned = example_with(proxied(excludes="old-demo.example.com, ec2.eu-west-1.amazonaws.com"))
    cluster = planned.plan.cluster
    inside = ("api.internal.demo.example.com", "169.254.169.254", "100.64.0.1", "web.shop.svc", "a.b.svc.cluster.local")
    for host in (*inside, cluster.network.cidr.replace("0/16", "9"), "old-demo.example.com"):
        assert cluster.proxy_for(f"https://{host}") == "", host
    routes = {call.name: call.proxy for call in planned.plan.outbound}
    assert routes["members-to-ec2"] == ""
    assert routes["members-to-sts"] == routes["members-to-store"] == "http://proxy.example.com:3128"


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        (proxied("https://me:hunter2@proxy.example.com"), "spec.egressProxy.httpProxy.host"),
        (proxied("me:hunter2@proxy example"), "spec.egressProxy.httpProxy.host"),
        (proxied(port=70000), "spec.egressProxy.httpProxy.port"),
        (proxied("proxy.example.com:8080"), "spec.egressProxy.httpProxy.port"),
        (proxied(excludes="http://me:hunter2@example.com"), "spec.egressProxy.excludes"),
        ({"egressProxy": {"excludes": "example.com"}}, "spec.egressProxy.httpProxy.host"),
        ({"assets": {"fileRepository": "https://me:hunter2@files.example.com"}}, "spec.assets.fileRepository"),
        ({"assets": {"containerProxy": "me:hunter2@images.example.com"}}, "spec.assets.containerProxy"),
        ({"kubernetesVersion": "https://me:hunter2@files.example.com/v1.34.3"}, "spec.kubernetesVersion"),
    ],
)
def test_a_mistake_is_named_without_the_password(spec, field):
    planned = example_with(spec)
    assert list(planned.errors) == [field]
    assert "hunter2" not in json.dumps(planned.document)


def test_a_faulty_login_is_not_repeated():
    with pytest.raises(SlipwayError, match="number 1") as raised:
        load_settings({"slipway_logins": {"https://me:hunter2@example.com": "hunter2"}})
    assert "hunter2" not in str(raised.value)


def test_only_the_certificates_of_the_ca_file_reach_nodes(tmp_path):
    certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    (tmp_path / "ca.pem").write_text(certificate + certificate.replace("CERTIFICATE", "PRIVATE KEY"))
    assert example_with(mirror_ca_file=str(tmp_path / "ca.pem")).config(WORKERS)["Egress"] == {"ca": certificate}
    assert list(example_with(mirror_ca_file=str(tmp_path / "none")).errors) == ["slipway_mirror_ca_file"]


def test_user_data_names_the_proxy_to_the_store_only_while_it_has_no_password(account):
    text = manifest(proxied())
    account.prepare(text)
    account.apply(text)
    assert any("proxy: http://proxy.example.com:3128" in as_plain(d) for d in sent_user_data(account.client("ec2")))
    before = set(sent_user_data(account.client("ec2")))
    outcome = account.apply(text, logins={"proxy.example.com": "me:hunter2"})
    new = [as_plain(data) for data in set(sent_user_data(account.client("ec2"))) - before]
    assert len(new) == 2
    assert not [data for data in new if "hunter2" in data or "proxy: http" in data]
    assert "hunter2" not in repr((outcome.plan, outcome.changes))
    assert "http://me:hunter2@proxy.example.com:3128" in outcome.nodes["nodes"]["config"]
    assert {call.name: call.proxy for call in outcome.plan.outbound}["members-to-store"] == ""


def recorder(seen, redirect=""):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            logins = (self.headers.get(name, " ") for name in ("Authorization", "Proxy-Authorization"))
            seen.append((self.path, *(b64decode(login.partition(" ")[2]).decode() for login in logins)))
            self.send_response(407 if self.command == "CONNECT" else 302 if redirect else 200)
            self.send_header("Location", redirect)
            self.end_headers()

        do_CONNECT = do_GET

        def log_message(self, *arguments):
            pass

    return Handler


def test_a_password_does_not_follow_a_redirect(tmp_path):
    seen = []
    with serving(recorder(seen)) as store, serving(recorder(seen, f"{store}/blob")) as mirror:
        Downloader(Egress(logins={mirror[7:]: f"me:{PASSWORD}"})).save(f"{mirror}/file", tmp_path / "file")
    assert seen == [("/file", f"me:{PASSWORD}", ""), ("/blob", "", "")]


def test_the_proxy_gets_its_password_and_a_refusal_names_it(tmp_path):
    seen = []
    with serving(recorder(seen)) as url:
        planned = example_with(proxied(*url[7:].split(":")), logins={url[7:]: f"me:{PASSWORD}"})
        egress = Egress(**planned.config(WORKERS)["Egress"])
        Downloader(egress).save("http://files.invalid/file", tmp_path / "file")
        with pytest.raises(DownloadError, match=f"through the proxy {url}: .*407") as download:
            Downloader(egress).save("https://files.invalid/file", tmp_path / "file")
        with pytest.raises(SlipwayError, match=f"through the proxy {url[7:]}: .*407") as call:
            Server("https://sts.invalid", proxy=egress.proxy).request("GET", "/")
    targets = ("http://files.invalid/file", "files.invalid:443", "sts.invalid:443")
    assert seen == [(target, "", f"me:{PASSWORD}") for target in targets]
    assert "w0rd" not in f"{download.value} {call.value}"
