"""What a machine's console, or nodeup's journal, says of how far the machine has got with its join."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from ....module_utils.common.contract import standing
from ...access.log_lines import printable, without_klog_prefix
from ...core.fixes import APPLY, APPLY_TO_MACHINES, CONTROLLER_LOG, COPY_ASSETS, EDITED, REBUILD
from ...core.verdicts import Link


@dataclass(frozen=True)
class Sign:
    # The link that the machine is at.
    link: Link
    text: str
    # Empty if nothing is known to be wrong.
    fix: str = ""
    # Whether waiting will not help.
    is_final: bool = False
    # Whether it might also be seen on a machine that has joined.
    is_doubtful: bool = False
    # The machine's uptime when it wrote the line, if the line is repeated for as long as it holds.
    repeated_at: float | None = None


class _Rule(NamedTuple):
    pattern: str
    link: Link
    fix: str


MEND = (
    "Fix what it names, in the manifest or on the machine. Then run " + APPLY_TO_MACHINES + ", or replace the machine."
)
USER_DATA = "Check the group's additionalUserData, and that its image runs cloud-init. Then replace the machine."
REGISTER_AGAIN = "A kubelet registers only as it starts. If its Node was deleted, restart it, or replace the machine."
_MIRROR = "Put the right file in the mirror; " + COPY_ASSETS + " does."
_IMAGE = "Replace the machine. If that does not help, give the group another image or machineType." + EDITED
_CONTROLLER = CONTROLLER_LOG + " says why."

# The first that matches counts.
_RULES = (
    _Rule("Add them to the image|This image has no", Link.BOOT, "Give the group an image that has what it names."),
    _Rule("lacks the SHA-256", Link.BOOT, _MIRROR),
    _Rule("has the SHA-256|The archive for |Hash did not match|hash did not match", Link.START, _MIRROR),
    _Rule("the instance's metadata", Link.BOOT, "Let the machine reach the metadata service, and run " + APPLY + "."),
    _Rule(
        "has not pushed it|have the hash|config has the hash", Link.BOOT, "Run " + APPLY + ", or replace the machine."
    ),
    _Rule(
        "Unable to register node",
        Link.REGISTER,
        "Remove what refuses the Node, such as an admission policy or webhook, or mend the kubelet's settings.",
    ),
    _Rule(standing.UNREGISTERED, Link.REGISTER, REGISTER_AGAIN),
    _Rule(
        standing.AWAITS_MANAGER,
        Link.READY,
        f"Get the cloud controller manager's pod in kube-system to run: it removes the taint {standing.UNINITIALISED}.",
    ),
    _Rule(
        "is not Ready: .*(NetworkPluginNotReady|cni plugin|network plugin)",
        Link.READY,
        "Get the network plugin's pod on this node to run. With kubenet, see that the Node has a podCIDR, "
        "and restart its kubelet.",
    ),
    _Rule(
        "is not Ready: Kubelet (stopped|never) post|has not renewed its lease",
        Link.READY,
        "The kubelet has fallen silent. Check the machine's load, its network and its clock, or replace it.",
    ),
    _Rule("is not Ready: ", Link.READY, "Fix what the kubelet names, or replace the machine."),
    _Rule("has no pod route", Link.READY, "Check the pod routes, or the network plugin. With kubenet, " + _CONTROLLER),
    # The controller's answer may quote a failure of its own, even one on its loopback.
    _Rule(r"\(503\)", Link.IDENTIFY, "Let the control plane reach the service that it names. " + _CONTROLLER),
    # What does not answer on loopback has not started.
    _Rule(r"Its log says|keeps restarting|is not running|//127\.0\.0\.1|^this machine says", Link.START, MEND),
    _Rule(
        "^waiting for downloads|^curl: |error downloading",
        Link.REACH,
        "Check that the file is there, and the machine's way to it: the route, the proxy or the mirror.",
    ),
    # This too comes before the failures that it may quote.
    _Rule(r"identity: |\(403\)|status code 403", Link.IDENTIFY, _CONTROLLER),
    _Rule(
        "TLS: |x509: |cannot call the API: .* 40[13]|Unauthorized",
        Link.IDENTIFY,
        "Check the machine's clock, and that its CA and certificates are this cluster's. Or replace the machine.",
    ),
    _Rule(r"AccessDenied|\b40[13]\b", Link.IDENTIFY, "Run " + APPLY + ", which gives the machine its rights back."),
    _Rule(
        "name: it does not resolve|no such host",
        Link.REACH,
        "Check the record, its zone and the machine's resolver. " + APPLY + " restores the cluster's own records.",
    ),
    _Rule(
        "connection: |dial tcp|i/o timeout|deadline exceeded",
        Link.REACH,
        "Check that the program there runs, and the routes and firewalls on the way, also the machines' own.",
    ),
    _Rule("cannot fetch nodeup|for the handshake|for the node config", Link.BOOT, REBUILD),
)

# Lines of nodeup, Slipway's or kOps', and of the scripts that start it.
_FINAL = re.compile(r"^nodeup failed: |^Add them to the image|lacks the SHA-256|^[\w.]*(Error|Exception): ")
_WAITING = re.compile(
    r"^waiting for (?!a place in service)|^handshake: |^curl: |got error running nodeup|"
    rf"^{standing.NOT_READY}(?!is a Ready)"
)
_DYING = re.compile(r"keeps restarting|Its log says: (Error: |panic: |.*command failed)")
_PROGRESS = re.compile(r"^(nodeup has started|downloading |installing |starting |going back |fetching )")
_DONE = re.compile(r"^nodeup is done|^success$")

_OF_NODEUP = re.compile(r"(?:\[ *(\d+\.\d+)\] )?nodeup\[\d+\]: (.*)")
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_NEW_BOOT = re.compile(r"Linux version \d")
_CRASH = re.compile(
    r"Kernel panic - not syncing.*|You are in emergency mode|Gave up waiting for root.*|No bootable device"
)
_NO_USER_DATA = re.compile(
    r"(Failed to run module scripts.user|Used fallback datasource|No instance datasource found|"
    r"Failed loading yaml blob|Unhandled non-multipart).*"
)
_KOPS_STUCK = re.compile(r"== (Failed to download|Download failed|Failed to validate hash|Hash validation of).*")
_KOPS_ON = re.compile(r"== Downloaded |== nodeup node config done|kops-configuration")


def trouble(text: str, *, is_final: bool = False) -> Sign:
    """Return the link that a complaint is about, with its fix."""
    rule = next((rule for rule in _RULES if re.search(rule.pattern, text)), _Rule("", Link.START, MEND))
    return Sign(rule.link, _shown(text), rule.fix, is_final or bool(_DYING.search(text)))


def _shown(text: str) -> str:
    # A goal is nodeup's own words, and one such as "the cloud's credential:" would hide its cause.
    goal = re.match(r"waiting for [\w' -]{1,60}: ", text)
    return goal[0] + printable(text[goal.end() :]) if goal else printable(without_klog_prefix(text))


def read_log(lines: list[str]) -> Sign | None:
    """Return what nodeup's lines come to."""
    sign = None
    seen = set()
    for line in lines:
        if line == standing.READY:
            sign = Sign(Link.READY, line)
        elif _DONE.match(line):
            sign = Sign(Link.REGISTER, "nodeup is done")
        elif _FINAL.search(line) or _WAITING.search(line):
            sign = trouble(line, is_final=bool(_FINAL.search(line)))
        # After a failure nodeup starts again, and only a step that it has not taken before shows that it gets further.
        elif sign is None or (_PROGRESS.match(line) and (line not in seen or not sign.fix)):
            is_booting = sign is None or line.startswith(("nodeup has started", "fetching "))
            sign = Sign(Link.BOOT if is_booting else Link.START, _shown(line))
        seen.add(line)
    return sign


def read_console(console: str) -> Sign | None:
    """Return what the console's last boot comes to, or None if the console is empty."""
    text = _NEW_BOOT.split(_COLOUR.sub("", console))[-1]
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        return None
    of_nodeup = [match for line in lines if (match := _OF_NODEUP.search(line))]
    afterwards = text.rpartition("nodeup[")[2]
    if crash := _CRASH.search(afterwards):
        return Sign(Link.BOOT, printable(crash[0]), _IMAGE, is_final=True)
    if sign := read_log([match[2] for match in of_nodeup]):
        uptime = of_nodeup[-1][1]
        return replace(sign, repeated_at=float(uptime)) if uptime and sign.fix else sign
    return _of_kops(lines) or _without_nodeup(text, lines[-1])


def _of_kops(lines: list[str]) -> Sign | None:
    """kOps' user-data fetches its nodeup, which then writes only to the journal."""
    for line in reversed(lines):
        if stuck := _KOPS_STUCK.search(line):
            fix = "Check that kOps' nodeup is at that URL with that hash, and the machine's way to it."
            return Sign(Link.REACH, printable(stuck[0]), fix)
        if _KOPS_ON.search(line):
            return Sign(Link.REGISTER, "kOps' nodeup has been fetched, and logs only to the journal", is_doubtful=True)
    return None


def _without_nodeup(text: str, last_line: str) -> Sign:
    if failure := _NO_USER_DATA.search(text):
        return Sign(Link.BOOT, f"nodeup has not started, and cloud-init says: {printable(failure[0])}", USER_DATA, True)
    # Only a first boot runs the user-data and shows the host keys.
    if re.search(r"running 'modules:final'.*END SSH HOST KEY KEYS", text, re.DOTALL):
        return Sign(Link.BOOT, "cloud-init has finished, and has not started nodeup", USER_DATA)
    return Sign(Link.BOOT, f"no line is nodeup's, and the last is: {printable(last_line)}", USER_DATA, is_doubtful=True)
