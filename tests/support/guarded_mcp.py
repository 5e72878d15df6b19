"""That MCP server over Streamable HTTP, behind its own authorization server."""

import base64
import hashlib
import json
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

from .mcp_server import answer, text
from .server import LoopbackServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, parts = self.server, urlsplit(self.path)
        if parts.path.startswith("/.well-known/oauth-protected-resource"):
            self._send(200, {"resource": server.url, "authorization_servers": [server.base]})
        elif parts.path == "/.well-known/oauth-authorization-server":
            kinds = ("authorization", "token", "revocation", *["registration"] * server.registers)
            fields = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self._send(
                200,
                {
                    "issuer": server.base,
                    **fields,
                    **{f"{one}_endpoint": f"{server.base}/{one}" for one in kinds},
                },
            )
        elif parts.path == "/authorization":
            server.asked = asked = dict(parse_qsl(parts.query))
            self._send(
                302,
                {},
                location=f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}",
            )
        else:
            self._send(405 if parts.path == "/mcp" else 404, {})

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"])).decode()
        match self.path:
            case "/registration":
                self._send(201, json.loads(body) | {"client_id": "registered"})
            case "/token":
                self._send(*server.grant(dict(parse_qsl(body))))
            case "/revocation":
                server.revoked.append(dict(parse_qsl(body))["token"])
                self._send(200, {})
            case _:
                self._serve(json.loads(body))

    def _serve(self, message):
        given = self.headers.get("authorization", "")
        if given != f"Bearer {self.server.token}":
            metadata = f"{self.server.base}/.well-known/oauth-protected-resource/mcp"
            self._send(401, {}, **{"www-authenticate": f'Bearer resource_metadata="{metadata}"'})
        elif self.headers.get("mcp-session-id", self.server.session) != self.server.session:
            self._send(self.server.forgotten_status, {"error": "No valid session ID"})
        elif message.get("method") == "initialize":
            self._send(200, answer(message), **{"mcp-session-id": self.server.session})
        elif "id" not in message:
            self._send(202, {})
        elif message.get("params", {}).get("name") == "env":
            self._send(200, {"jsonrpc": "2.0", "id": message["id"], "result": text(f"You sent {given}")})
        else:
            self._send(200, answer(message))

    def _send(self, status, value, **headers):
        self.send_response(status)
        for name, one in {"content-type": "application/json", **headers}.items():
            self.send_header(name, one)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


class GuardedMcp(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.base = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.base}/mcp"
        self.session, self.forgotten_status = "first", 404
        self.token, self.registers, self.asked, self.grants, self.revoked = (
            "made-up-token-0",
            True,
            {},
            [],
            [],
        )
        self.start()

    def grant(self, form):
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        is_proved = proof.decode().rstrip("=") == self.asked["code_challenge"]
        if not is_proved and form.get("refresh_token") != f"made-up-refresh-{len(self.grants)}":
            return 400, {"error": "invalid_grant"}
        self.grants.append(form["grant_type"])
        self.token, refresh = (f"made-up-{kind}-{len(self.grants)}" for kind in ("token", "refresh"))
        return 200, {
            "access_token": self.token,
            "refresh_token": refresh,
            "token_type": "Bearer",
            "expires_in": 3600,
        }
