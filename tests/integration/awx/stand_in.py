"""As much of AWX's REST API as the awx.awx modules need to create things and find them again. It validates nothing."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

ROOT = "/api/v2/"


class Awx:
    def __init__(self):
        self.objects, self.surveys, self.links = [], {}, {}

    def add(self, kind, /, **fields):
        number = len(self.objects)
        url = f"{ROOT}{kind}/{number}/"
        related = {"survey_spec": f"{url}survey_spec/"}
        given = {"id": number, "type": kind[:-1], "url": url, "related": related, "summary_fields": {}}
        self.objects.append({"scm_revision": "", **fields, **given})
        return self.objects[-1]

    def find(self, kind, /, **wanted):
        kinds = ("job_templates", "workflow_approvals") if kind == "unified_job_templates" else (kind,)
        found = (one for one in self.objects if f"{one['type']}s" in kinds)
        return [one for one in found if all(str(one.get(key)) == str(value) for key, value in wanted.items())]

    def answer(self, method, path, query, body):
        kind, number, part = [*path.removeprefix(ROOT).strip("/").split("/"), "", ""][:3]
        if not number:
            return (201, self.add(kind, **body)) if method == "POST" else listing(self.find(kind, **query))
        one = self.objects[int(number)]
        if not part:
            one.update(body)
            return 200, one
        if part == "survey_spec":
            self.surveys[one["name"]] = body or self.surveys.get(one["name"], {})
            return 200, self.surveys[one["name"]]
        if part == "create_approval_template":
            made = self.add("workflow_approvals", **body)
            one["unified_job_template"], one["related"]["unified_job_template"] = made["id"], made["url"]
            return 201, made
        linked = self.links.setdefault((one["id"], part), [])
        if method == "GET":
            return listing(linked)
        linked.append(self.objects[body["id"]])
        return 204, None


def listing(found):
    return 200, {"count": len(found), "next": None, "results": found}


@contextmanager
def serving(awx):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url, text = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = awx.answer(self.command, url.path, dict(parse_qsl(url.query)), json.loads(text or "{}"))
            self.send_response(status)
            self.send_header("X-API-Product-Name", "AWX")
            self.send_header("X-API-Product-Version", "24.6.1")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode() if body is not None else b"")

        do_GET = do_POST = do_PATCH = respond

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
