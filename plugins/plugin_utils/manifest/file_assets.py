"""fileAssets: the user's own files on the machines."""

from base64 import b64decode

from ...module_utils.common.contract import paths
from .role_filter import applies_to
from .section import Section
from .software_spec import FileAsset
from .spec import Role

DEFAULT_FOLDER = f"{paths.PKI}/assets"
DEFAULT_MODE = "0440"


def read_file_assets(cluster: Section, group: Section, role: Role) -> tuple[FileAsset, ...]:
    """Return a role's files. A group's file replaces the cluster's at the same path."""
    files: dict[str, FileAsset] = {}
    for spec in (group, cluster):
        declared: dict[str, FileAsset] = {}
        for entry in spec.children("fileAssets"):
            file = _file(entry)
            if applies_to(entry, role) and declared.setdefault(file.path, file) != file:
                entry.error("path", "duplicate", f"Another file for the same machines is {file.path}. Keep one.")
        files = {**declared, **files}
    return tuple(files[path] for path in sorted(files))


def _file(entry: Section) -> FileAsset:
    if entry.text("path"):
        path = entry.path_on_node("path")
    else:
        entry.required("name", "Give the file a name or a path.")
        path = DEFAULT_FOLDER + "/" + entry.matching("name", r"\w[\w.@+-]*", "a plain file name")
    if paths.is_own_file(path):
        entry.error("path", "conflict", f"nodeup writes {path} itself. Choose another path.")
    mode = entry.matching("mode", r"(0o?)?[0-7]{3,4}", "an octal mode such as 0644") or DEFAULT_MODE
    return FileAsset(path, int(mode, 8), _content(entry))


def _content(entry: Section) -> bytes:
    text = entry.text("content")
    if not entry.get("isBase64"):
        return text.encode()
    packed = "".join(text.split()).rstrip("=")
    try:
        return b64decode(packed + "=" * (-len(packed) % 4), validate=True)
    except ValueError:
        entry.error("content", "value", "This is not base64. Encode it, or remove isBase64.")
        return b""
