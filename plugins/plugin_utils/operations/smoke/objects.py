"""What the smoke test creates. Its pods meet the restricted Pod Security Standard."""

from shlex import quote

from ....module_utils.common.kube import Object

PORT = 8080
NOBODY = 65534
SERVER = "server"
# Seconds in which a pod that has run out of patience can end, and say why.
GRACE = 30
LABELS = {"app.kubernetes.io/name": "slipway-smoke"}

NAMESPACE = {"metadata": {"generateName": "slipway-smoke-", "labels": LABELS}}
CLAIM = {
    "metadata": {"name": "data"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}
WRITING = "echo kept >/data/mark"
READING = "grep kept /data/mark"


def url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def fetching(answers: dict[str, str], seconds: int) -> str:
    """Return a script that succeeds once each URL has given its answer."""
    return "\n".join(
        [
            f"end=$(($(date +%s) + {seconds}))",
            'expect() { until got=$(timeout 5 wget -qO- "$1" 2>&1) && echo "$got" | grep -q "^$2"; do',
            '  [ "$(date +%s)" -lt $end ] || { echo "$1 gave: ${got:-no answer}"; exit 1; }; sleep 1',
            "done; }",
            *(f"expect {quote(address)} {quote(answer)}" for address, answer in answers.items()),
        ]
    )


def server(number: int, node: Object, image: str) -> Object:
    script = f"hostname >/data/index.html; exec httpd -f -p {PORT} -h /data"
    pod = _pod(f"{SERVER}-{number}", script, node["metadata"]["name"], image, {"emptyDir": {}})
    pod["metadata"]["labels"] = LABELS
    pod["spec"]["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": PORT}, "periodSeconds": 1}
    return pod


def client(name: str, script: str, node: str, image: str, claim: str) -> Object:
    volume: Object = {"persistentVolumeClaim": {"claimName": claim}} if claim else {"emptyDir": {}}
    return _pod(name, script, node, image, volume)


def service(name: str = "web") -> Object:
    return {"metadata": {"name": name}, "spec": {"selector": LABELS, "ports": [{"port": 80, "targetPort": PORT}]}}


def load_balancer(*, public: bool) -> Object:
    """Return a LoadBalancer Service, which is internal wherever the cluster has private subnets to put it in."""
    balanced = service("balanced")
    balanced["spec"]["type"] = "LoadBalancer"
    if not public:
        balanced["metadata"]["annotations"] = {"service.beta.kubernetes.io/aws-load-balancer-internal": "true"}
    return balanced


def _pod(name: str, script: str, node: str, image: str, volume: Object) -> Object:
    container = {
        "name": "main",
        "image": image,
        "command": ["sh", "-ec", script.replace("$", "$$")],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "containers": [container],
        "volumes": [{"name": "data", **volume}],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": NOBODY,
            "fsGroup": NOBODY,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    return {"metadata": {"name": name}, "spec": {**spec, "nodeName": node} if node else spec}
