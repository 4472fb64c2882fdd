"""KubeVirt's webhooks for evictions and migrations, and its stop and start subresources."""

from __future__ import annotations

import http.server
import json
import re
import ssl
import threading
from http import HTTPStatus

from labkit.places import AUTHORITY, SWITCH_ADDRESS, VIRT_API_PORT

from . import api
from .api import Object
from .virt_objects import MIGRATIONS, VMIS, VMS, is_migratable, path, strategy

GROUP = "subresources.kubevirt.io/v1"


def _refuse_eviction(request: Object) -> str:
    namespace = request["namespace"]
    pod = api.call("GET", f"/api/v1/namespaces/{namespace}/pods/{request['name']}")
    name = pod and not api.has_ended(pod) and pod["metadata"].get("annotations", {}).get("kubevirt.io/domain")
    vmi = name and api.call("GET", path(VMIS, namespace, name))
    if not name or not vmi or vmi["status"].get("nodeName") != pod["spec"].get("nodeName"):
        return ""
    chosen = vmi["spec"].get("evictionStrategy", "None")
    if chosen == "LiveMigrate" and not is_migratable(vmi):
        return f"VMI {name} is configured with an eviction strategy but is not live-migratable"
    if chosen == "None" or (chosen == "LiveMigrateIfPossible" and not is_migratable(vmi)):
        return ""
    under_way = "Evacuation in progress: " if vmi["status"].get("evacuationNodeName") else ""
    api.call("PATCH", path(VMIS, namespace, name), {"status": {"evacuationNodeName": vmi["status"]["nodeName"]}})
    return f'{under_way}Eviction triggered evacuation of VMI "{namespace}/{name}"'


def _refuse_migration(request: Object) -> str:
    namespace, name = request["namespace"], request["object"]["spec"]["vmiName"]
    vmi = api.call("GET", path(VMIS, namespace, name))
    if vmi is None or api.has_ended(vmi) or not is_migratable(vmi):
        return f"Cannot migrate VMI {name}"
    busy = any(m["spec"]["vmiName"] == name and not api.has_ended(m) for m in api.items(path(MIGRATIONS, namespace)))
    return "in-flight migration detected" if busy else ""


def _review(request: Object) -> Object:
    evicts = request.get("subResource") == "eviction"
    refusal = _refuse_eviction(request) if evicts else _refuse_migration(request)
    status = {"code": HTTPStatus.TOO_MANY_REQUESTS if evicts else HTTPStatus.BAD_REQUEST, "message": refusal}
    response = {"uid": request["uid"], "allowed": not refusal, **({"status": status} if refusal else {})}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}


def _switch(namespace: str, name: str, action: str) -> HTTPStatus:
    vm, vmi = (api.call("GET", path(plural, namespace, name)) for plural in (VMS, VMIS))
    if vm is None:
        return HTTPStatus.NOT_FOUND
    runs, starts = vmi is not None and not api.has_ended(vmi), action == "start"
    if strategy(vm) in ("Manual", "RerunOnFailure"):
        if runs == starts or vm.get("status", {}).get("stateChangeRequests"):
            return HTTPStatus.CONFLICT
        requests = {"stateChangeRequests": [{"action": action.capitalize()}]}
        api.call("PATCH", f"{path(VMS, namespace, name)}/status", {"status": requests})
    elif (strategy(vm) == "Halted") != starts:
        return HTTPStatus.CONFLICT
    else:
        spec = {"running": starts} if "running" in vm["spec"] else {"runStrategy": "Always" if starts else "Halted"}
        api.call("PATCH", path(VMS, namespace, name), {"spec": spec})
    return HTTPStatus.ACCEPTED


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def _answer(self, status: HTTPStatus, body: Object | None = None) -> None:
        data = json.dumps(body).encode() if body else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_GET(self) -> None:
        if self.path.partition("?")[0] != f"/apis/{GROUP}":
            self._answer(HTTPStatus.NOT_FOUND)
            return
        names = [f"virtualmachines/{action}" for action in ("start", "stop")]
        resources = [{"name": name, "singularName": "", "namespaced": True, "kind": "", "verbs": []} for name in names]
        self._answer(HTTPStatus.OK, {"kind": "APIResourceList", "groupVersion": GROUP, "resources": resources})

    def do_POST(self) -> None:
        self._answer(HTTPStatus.OK, _review(json.loads(self._body())["request"]))

    def do_PUT(self) -> None:
        self._body()
        match = re.fullmatch(rf"/apis/{GROUP}/namespaces/(.+)/virtualmachines/(.+)/(start|stop)", self.path)
        status = _switch(*match.groups()) if match else HTTPStatus.NOT_FOUND
        refusal = {"kind": "Status", "code": status, "message": "the VM is not in a state for that"}
        self._answer(status, None if status == HTTPStatus.ACCEPTED else refusal)


def serve() -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(AUTHORITY / "virt-api.crt", AUTHORITY / "virt-api.key")
    server = http.server.ThreadingHTTPServer((SWITCH_ADDRESS, VIRT_API_PORT), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()
