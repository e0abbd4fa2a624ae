"""User-data as templates. Filled in, they are byte for byte what site.yml would write.

So they are made by the same code, from marks that stand in for the values.
"""

import re
from hashlib import sha256
from typing import Any

from ....module_utils.common.errors import SlipwayError
from ...core import references
from ...core.references import Pending, Values, reference, references_in
from ...manifest.spec import Cluster, Group, Role
from ...model.boot.start_scripts import fetch_script
from ...model.boot.user_data import end_of
from ...model.interpreter import interpreter_of
from ...state.nodes import Nodes, as_yaml
from .hcl import Call, Expression, as_template
from .module import DATA, Module, label, label_of

CA_BUNDLE = reference("ca", "bundle")
INPUTS = {
    "ca": "The certificates of the cluster's CA, as PEM. They are public.",
    "config_hash": "The SHA-256, in base64, of the node config that the state store has for the group {}.",
    "python_sha256": "The SHA-256 of the Python that an {} machine fetches if its image has none.",
    "store": "The state store's {}, as members reach it.",
}
_ACCOUNTS = (references.ACCOUNT, reference("store", "owner"))
# YAML quotes what it would otherwise read as a number.
_AS_YAML_TEXT = """replace({}, "/^([1-9][0-9]*|0[0-7]+)$/", "'$1'")"""


def user_data_of(module: Module, nodes: Nodes, cluster: Cluster, group: Group, name: str) -> Expression | None:
    """Write a group's user-data to files that start with `name`, and return its expression; None if it has none."""
    boot = {} if group.role == Role.BASTION else _with_variables(module, group, nodes.boot(group))
    pythons = {
        asset.url: module.suggest(reference("python_sha256", group.architecture), nodes.checksums[asset.url])
        for asset in interpreter_of(cluster, group)
        if not asset.sha256 and asset.url in nodes.checksums
    }
    # No text of the user's can hold a hash of all of them.
    salt = sha256(repr((as_yaml(boot, Values()), group.user_data)).encode()).hexdigest()[:16]
    marks = {pending: f"mark{salt}{n}x" for n, pending in enumerate(sorted(references_in([boot, pythons])))}
    kube_env = as_yaml(boot, Values([*marks.items(), (CA_BUNDLE, f"{marks.get(CA_BUNDLE)}\n")]))
    fetch = fetch_script(cluster, group, Values(marks.items()).resolve(pythons))
    text = nodes.user_data_from(group, fetch, kube_env, {}).decode()
    if not text:
        return None
    holes: dict[str, str] = {}
    arguments = {}
    for part, content in (("kube_env", kube_env), ("fetch_python", fetch)):
        used = {mark: pending for pending, mark in marks.items() if mark in content}
        if used and content in text:
            code = {mark: _code(pending, mark, content) for mark, pending in used.items()}
            given = {label_of(pending): pending for pending in used.values()}
            arguments[part] = _template(module, f"{name}_{part}", content, code, given)
            holes |= {content: part, end_of(content).removeprefix("END_"): f"substr(sha256({part}), 0, 16)"}
    if nodes.boots_alone(group) and "kube_env" not in arguments:
        raise SlipwayError(f"The user-data of {group.name} has its MIME boundary in a name or a URL. Change that.")
    local = label(f"user_data_{group.name}")
    module.locals[local] = _template(module, f"{name}_user_data", text, holes, arguments)
    return Expression(f"local.{local}")


def in_base64(user_data: Expression, most_bytes: int) -> Expression:
    plain = f"base64encode({user_data.code})"
    return Expression(f"length({plain}) <= {most_bytes // 3 * 4} ? {plain} : base64gzip({user_data.code})")


def _with_variables(module: Module, group: Group, boot: dict[str, Any]) -> dict[str, Any]:
    """Turn what comes from the state store into inputs, so that an offline run writes the same templates."""

    def replace(holder: dict[str, Any], key: str, variable: Pending) -> None:
        if key in holder:
            holder[key] = module.suggest(variable, holder[key])

    replace(boot, "NodeupConfigHash", reference("config_hash", group.name))
    replace(boot.get("ConfigServer", {}), "CACertificates", CA_BUNDLE)
    if "store" in boot["Slipway"]:
        store = dict(boot["Slipway"]["store"])
        boot["Slipway"]["store"] = store
        for key in ("url", "region", "owner", "swift"):
            replace(store, key, reference("store", key))
    return boot


def _code(pending: Pending, mark: str, content: str) -> str:
    if pending == CA_BUNDLE:
        (indent,) = re.findall(f"^( *){mark}", content, re.MULTILINE)
        return f"indent({len(indent)}, chomp({label_of(pending)}))"
    return _AS_YAML_TEXT.format(label_of(pending)) if pending in _ACCOUNTS else label_of(pending)


def _template(module: Module, name: str, text: str, holes: dict[str, str], arguments: dict[str, Any]) -> Call:
    """Write a template, and return the call that fills it in. `holes` has the code for each piece to fill."""
    path = Expression(f'"${{path.module}}/{DATA}/{name}"')
    if not holes:
        module.files[f"{DATA}/{name}"] = text
        return Call("file", path)
    parts = re.split(f"({'|'.join(map(re.escape, holes))})", text)
    module.files[f"{DATA}/{name}"] = "".join(f"${{{holes[p]}}}" if p in holes else as_template(p) for p in parts)
    return Call("templatefile", path, arguments)
