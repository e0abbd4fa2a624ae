"""Takes a lab cluster with no DNS, and one with it, through each change of the ways in, while a worker calls."""

import tempfile
from pathlib import Path

from support.api_variants import Edge
from support.migration_walk import DNS_WAIT, EARLY, LATE, walking

KILLED = "useForInternalApi off, killed twice"
KILLED_AT = (LATE, "PLAY [Hand the cluster over")
# Each cluster as it is built, and its changes in turn.
WALKS = {
    Edge("Classic", route="load_balancer", dns="None"): {"no DNS: Classic to Network": {"kind": "Network"}},
    Edge("Network", internal=True, certificate=True): {
        "useForInternalApi off, with a certificate": {"internal": False},
        "useForInternalApi on, with a certificate": {"internal": True},
        "certificate removed": {"certificate": False},
        "certificate added, on Network": {"certificate": True},
        "Network to Classic, and all else off": Edge("Classic")._asdict(),
        "useForInternalApi on": {"internal": True},
        "handshake through the balancer": {"route": "load_balancer"},
        "certificate added, on Classic": {"certificate": True},
        "Classic to Network": {"kind": "Network"},
        KILLED: {"internal": False},
    },
}


def main() -> None:
    print(f"One site.yml for each change, with slipway_dns_wait={DNS_WAIT}")
    print(f"{'change':<44}{'seconds':>8}{'calls':>7}{'failed':>7}{'joined midway':>15}")
    for edge, changes in WALKS.items():
        with tempfile.TemporaryDirectory() as folder, walking(Path(folder), edge) as walk:
            for title, change in changes.items():
                edge = edge._replace(**change)
                step = walk.go(edge, (EARLY, LATE), KILLED_AT if title == KILLED else ())
                if edge.certificate:
                    walk.assert_tokens_on_443_and_certificates_on_8443()
                figures = f"{step.seconds:>8.0f}{len(step.calls):>7}{len(step.failed):>7}{len(step.started):>15}"
                print(f"{title:<44}{figures}", flush=True)


if __name__ == "__main__":
    main()
