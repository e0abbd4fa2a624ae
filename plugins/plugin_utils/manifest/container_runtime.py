"""A group's containerd settings: its own section laid over the Cluster's."""

import csv
import re
import tomllib

from .layers import Layers
from .section import Section
from .software import IMAGE, URL, read_version
from .software_spec import Containerd, Download, Release
from .units import duration

SANDBOX_IMAGE = "registry.k8s.io/pause:3.10.1"
LOG_LEVELS = ("trace", "debug", "info", "warn", "error", "fatal", "panic")
# containerd 2 split the first of these into the other two, and gave its config a new version for them.
OLD_CRI = "io.containerd.grpc.v1.cri"
NEW_CRI = ("io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images")

_NRI = ("plugins", "io.containerd.nri.v1.nri")
_NRI_TIMES = {
    "pluginRegistrationTimeout": "plugin_registration_timeout",
    "pluginRequestTimeout": "plugin_request_timeout",
}
_IN_CONFIG = ("configAdditions", "registryMirrors", "selinuxEnabled", "nri")
_OF_OUR_INSTALL = (*_IN_CONFIG, "configOverride", "packages", "root", "state")

Additions = dict[tuple[str, ...], str | int | bool]


def read_containerd(layers: Layers, kubelet: Layers) -> Containerd:
    install = not layers.get("skipInstall")
    override = _override(layers.source("configOverride"))
    if override or not install:
        cause = "configOverride is the whole config" if install else "With skipInstall, the image sets containerd up"
        for key in filter(layers.get, _IN_CONFIG if install else _OF_OUR_INSTALL):
            layers.source(key).warning(key, "no-effect", f"{cause}, so this is not applied.")
    additions = {**_nri(layers.child("nri")), **_additions(layers.cluster), **_additions(layers.group)}
    mirrors = layers.merged(_mirrors)
    _check_additions(layers.source("configAdditions"), additions, has_mirrors=bool(mirrors))
    flags = {key: layers.source(key).path_on_node(key) for key in ("address", "root", "state")}
    flags["log-level"] = layers.source("logLevel").one_of("logLevel", LOG_LEVELS)
    return Containerd(
        install=install,
        release=_release(layers),
        runc=_release(layers.child("runc")),
        sandbox_image=_image(layers, "sandboxImage") or _image(kubelet, "podInfraContainerImage") or SANDBOX_IMAGE,
        flags={name: value for name, value in flags.items() if value},
        selinux=layers.get("selinuxEnabled", False),
        config_version=3 if any(part in NEW_CRI for path in additions for part in path) else 2,
        additions=additions,
        override=override,
        mirrors=mirrors,
        mirrors_in_ecr=layers.get("useECRCredentialsForMirrors", False),
    )


def _image(layers: Layers, key: str) -> str:
    return layers.source(key).matching(key, IMAGE, "an image")


def _release(layers: Layers) -> Release:
    packages = layers.child("packages")
    downloads = {}
    for architecture in ("amd64", "arm64"):
        url_key = f"url{architecture.title()}"
        hash_key = f"hash{architecture.title()}"
        if url_key in packages or hash_key in packages:
            section = packages.source(url_key if url_key in packages.group else hash_key)
            section.required(url_key, f"It goes together with {hash_key}.")
            section.required(hash_key, f"It goes together with {url_key}.")
            url = section.matching(url_key, URL, "an HTTP or HTTPS URL")
            digest = section.matching(hash_key, r"(sha256:)?[0-9a-fA-F]{64}", "a SHA-256")
            if url and digest:
                downloads[architecture] = Download(url, digest[-64:].lower())
    return Release(read_version(layers.source("version"), "version"), downloads)


def _override(section: Section) -> str:
    text = section.text("configOverride")
    try:
        tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        section.error("configOverride", "value", f"This is not TOML: {error}. Correct it.")
    return text


def _nri(layers: Layers) -> Additions:
    if not (layers.cluster.values or layers.group.values):
        return {}
    times = {(*_NRI, name): duration(layers.source(key), key) for key, name in _NRI_TIMES.items()}
    return {(*_NRI, "disable"): not layers.get("enabled", True), **{path: time for path, time in times.items() if time}}


def _additions(section: Section) -> Additions:
    additions: Additions = {}
    for key, text in section.text_map("configAdditions").items():
        if not re.fullmatch(r'("[^"\n\r\0]{1,200}"|[\w-]{1,200})(\.("[^"\n\r\0]{1,200}"|[\w-]{1,200})){0,20}', key):
            message = f'{key!r} is not a path into the config. Write it like plugins."{OLD_CRI}".enable_cdi.'
            section.error("configAdditions", "value", message)
            continue
        value = int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else {"true": True, "false": False}.get(text, text)
        additions[tuple(next(csv.reader([key], delimiter=".")))] = value
    return additions


def _check_additions(section: Section, additions: Additions, *, has_mirrors: bool) -> None:
    key = "configAdditions"
    parts = {part for path in additions for part in path}
    if OLD_CRI in parts and parts.intersection(NEW_CRI):
        section.error(key, "conflict", f"These name both {OLD_CRI} and its successors. Use one set of names.")
    if has_mirrors and any(path[2:4] == ("registry", "mirrors") for path in additions):
        section.error(key, "conflict", "containerd does not take mirrors from here and registryMirrors. Keep one.")
    for table in additions.keys() & {path[:length] for path in additions for length in range(len(path))}:
        section.error(key, "conflict", f"{'.'.join(table)} is given both a value and keys inside it. Keep one.")


def _mirrors(section: Section) -> dict[str, tuple[str, ...]]:
    mirrors = {}
    for registry, listed in section.get("registryMirrors", {}).items():
        urls = listed if isinstance(listed, list) else [listed]
        are_urls = all(isinstance(url, str) and re.fullmatch(r"\S+", url) for url in urls)
        if are_urls and re.fullmatch(r"\*|\w[\w.:-]*", registry):
            mirrors[registry] = tuple(urls)
        else:
            message = "Give a registry's host or *, and a list of URLs: docker.io: [https://mirror.example.com]."
            section.error(f"registryMirrors.{registry}", "value", message)
    return mirrors
