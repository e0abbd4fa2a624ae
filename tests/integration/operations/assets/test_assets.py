"""assets.yml: the list, and copies from one server or registry on loopback to another."""

import json
import os
import socket
import ssl
import subprocess
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.assets.files import FileCopier
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.assets.listing import list_copies
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from slipway_lab.assets import crane, registry
from slipway_lab.pki import Authority

from support.air_gap import WORKERS, island
from support.aws_account import quiet
from support.lab import changed_counts, clean_environment, eventually, execute, output_of, playbook_line
from support.mirror import serving

MIRROR = "https://files.example.com/k8s"
LOGIN = "me:pass: word"
# Its password is "secret".
REGISTRY_USERS = "me:$2b$04$lHNaA0/uM1LQ9cDRlWKpCel37BrjcbLZgznm4/4HG53ML0YeCaXsK\n"


def files_in(content: dict[str, bytes], login: str = ""):
    class Handler(BaseHTTPRequestHandler):
        def answer(self, status, body=b""):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def is_let_in(self):
            return not login or self.headers["Authorization"] == f"Basic {b64encode(login.encode()).decode()}"

        def do_GET(self):
            path = unquote(self.path)
            self.answer(*((401,) if not self.is_let_in() else (200, content[path]) if path in content else (404,)))

        def do_PUT(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.is_let_in():
                content[unquote(self.path)] = body
            self.answer(201 if self.is_let_in() else 401)

        def log_message(self, *arguments):
            pass

    return Handler


def copies_for(settings):
    """Without what has a fixed checksum, which no made-up content can meet."""
    plan = require_plan(settings)
    return plan, [copy for copy in list_copies(plan, settings)[0] if not copy.source.sha256]


@pytest.fixture
def source():
    """Yields the settings that copy from it, and its files."""
    content = {}
    with serving(files_in(content)) as url:
        settings = Settings(manifest_text=island(), file_source=url, cloud_controller=False)
        for copy in copies_for(settings)[1]:
            path, listing = (unquote(one.removeprefix(url)) for one in (copy.source.url, copy.source.checksum_url))
            content[path] = path.encode()
            content[listing] = content.get(listing, b"") + f"{sha256(content[path]).hexdigest()}  {path}\n".encode()
        yield settings, content


def copy(settings, *, check=False, **more):
    settings = replace(settings, **more)
    plan, copies = copies_for(settings)
    return FileCopier(plan.cluster, settings, check=check, say=quiet).copy(copies)


def stored_in(folder):
    return {f"/{file.relative_to(folder)}": file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_list_is_the_plan_with_each_entrys_source():
    settings = Settings(manifest_text=island(**{WORKERS: {"machineType": "m7g.large"}}))
    plan = require_plan(settings)
    files, images = list_copies(plan, settings)
    assert [file.target for file in files] == plan.assets
    assert [image.target for image in images] == [*plan.images, "registry.example.com/library/busybox:1.36"]
    assert not [one for one in [*(f.source.url for f in files), *(i.source for i in images)] if "example.com" in one]
    sources = {file.source.url: file.target.url for file in files}
    for architecture in ("amd64", "arm64"):
        path = f"/release/v1.34.3/bin/linux/{architecture}/kubelet"
        assert sources[f"https://dl.k8s.io{path}"] == MIRROR + path


def test_a_folder_gets_every_file_and_checksum_once(source, tmp_path):
    settings, content = source
    foreseen = copy(settings, check=True, file_destination=str(tmp_path))
    assert stored_in(tmp_path) == {}
    assert copy(settings, file_destination=str(tmp_path)) == foreseen
    assert stored_in(tmp_path) == content
    assert copy(settings, file_destination=str(tmp_path)) == set()


def test_a_damaged_file_is_not_copied_and_a_different_one_is_not_replaced(source, tmp_path):
    settings, content = source
    kubelet = "/release/v1.34.3/bin/linux/amd64/kubelet"
    whole, content[kubelet] = content[kubelet], b"damaged"
    with pytest.raises(SlipwayError, match="kubelet has the SHA-256"):
        copy(settings, file_destination=str(tmp_path))
    assert not [path for path in stored_in(tmp_path) if "kubelet" in path]
    content[kubelet] = whole
    (tmp_path / kubelet[1:]).write_bytes(b"our own build")
    with pytest.raises(SlipwayError, match="Remove it from the mirror"):
        copy(settings, file_destination=str(tmp_path))
    assert stored_in(tmp_path)[kubelet] == b"our own build"


def test_a_web_server_with_a_private_ca_and_a_password(source, tmp_path):
    settings, content = source
    authority, received, tls = Authority(), {}, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue(["127.0.0.1"], tmp_path / "server.pem")
    (tmp_path / "ca.pem").write_text(authority.certificate)
    tls.load_cert_chain(tmp_path / "server.pem")
    with serving(files_in(received, LOGIN), tls) as url:
        settings = replace(settings, file_destination=url)
        with pytest.raises(SlipwayError, match="TLS: "):
            copy(settings)
        settings = replace(settings, mirror_ca_file=str(tmp_path / "ca.pem"))
        with pytest.raises(SlipwayError, match=r"401.*slipway_logins"):
            copy(settings)
        settings = replace(settings, logins={url.removeprefix("https://"): LOGIN})
        assert copy(settings)
        assert copy(settings) == set()
    assert received == content


def test_a_file_repository_in_s3_is_written_with_the_sdk(source, account):
    settings, content = source
    s3 = account.client("s3")
    s3.create_bucket(Bucket="our-files", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    assets = {"fileRepository": "https://our-files.s3.eu-west-1.amazonaws.com/k8s"}
    settings = replace(settings, manifest_text=island({"assets": assets, "kubernetesVersion": "1.34.3"}))
    assert copy(settings, aws=account.settings.aws)
    assert copy(settings, aws=account.settings.aws) == set()
    keys = [one["Key"] for one in s3.list_objects_v2(Bucket="our-files")["Contents"]]
    assert {key[3:]: s3.get_object(Bucket="our-files", Key=key)["Body"].read() for key in keys} == content


@contextmanager
def running_registry(folder, storage, http=None, **more):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    kept = {"filesystem": {"rootdirectory": str(storage)}, "maintenance": {"uploadpurging": {"enabled": False}}}
    config = {"version": "0.1", "http": {"addr": address, **(http or {})}, "storage": kept, **more}
    (file := folder / f"{address}.json").write_text(json.dumps(config))
    with (
        (folder / f"{address}.log").open("w") as log,
        subprocess.Popen([registry.server(), "serve", file], stdout=log, stderr=log) as process,
    ):
        try:
            eventually(lambda: "listening on" in (folder / f"{address}.log").read_text(), 10)
            yield address
        finally:
            process.terminate()


def test_the_playbook_fills_a_registry_that_has_a_private_ca_and_a_password(tmp_path):
    authority, pem = Authority(), str(tmp_path / "server.pem")
    authority.issue(["127.0.0.1"], tmp_path / "server.pem")
    (tmp_path / "ca.pem").write_text(authority.certificate)
    (tmp_path / "users").write_text(REGISTRY_USERS)
    auth = {"htpasswd": {"realm": "registry", "path": str(tmp_path / "users")}}
    with (
        running_registry(tmp_path, registry.storage()) as source,
        running_registry(tmp_path, tmp_path / "kept", {"tls": {"certificate": pem, "key": pem}}, auth=auth) as target,
    ):
        variables = {
            "slipway_manifest_text": island({"assets": {"containerRegistry": f"{target}/k8s"}}),
            "slipway_versions": {"coredns": registry.COREDNS_VERSION},
            "slipway_cloud_controller": False,
            "slipway_copy_assets": True,
            "slipway_image_source": source,
            "slipway_mirror_ca_file": str(tmp_path / "ca.pem"),
            "slipway_logins": {target: "me:secret"},
        }
        environment = {
            "PATH": f"{crane.program().parent}{os.pathsep}{clean_environment()['PATH']}",
            "DOCKER_CONFIG": str(tmp_path),
        }
        first, second = (output_of(execute(playbook_line("assets", "-v", **variables), environment)) for _ in range(2))
    assert (changed_counts(first), changed_counts(second)) == ({"localhost": 1}, {"localhost": 0})
    assert "Files for amd64" in first
    assert "secret" not in first
    repositories = tmp_path / "kept/docker/registry/v2/repositories/k8s"
    assert {path.name for path in repositories.iterdir()} == {"pause", "coredns-coredns", "docker.io-library-busybox"}
    tag = "_manifests/tags/3.10.1/current/link"
    original = registry.storage() / "docker/registry/v2/repositories/pause" / tag
    assert (repositories / "pause" / tag).read_text() == original.read_text()
