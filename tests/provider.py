"""A small OpenID Connect provider on loopback, which signs in the account that `claims` describes."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey


class Handler(BaseHTTPRequestHandler):
    def answer(self, document=None, status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/authorize":
            asked = {name: values[0] for name, values in parse_qs(url.query).items()}
            provider.nonce = asked["nonce"]
            self.answer(
                status=302, Location=f"{asked['redirect_uri']}?{urlencode({'code': 1, 'state': asked['state']})}"
            )
        elif url.path == "/keys":
            self.answer({"keys": [provider.key.as_dict(private=False)]})
        else:
            paths = {"issuer": "", "authorization_endpoint": "/authorize", "token_endpoint": "/t", "jwks_uri": "/keys"}
            self.answer({name: provider.address + path for name, path in paths.items()})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        provider, now = self.server, int(time.time())
        claims = {"iss": provider.address, "aud": "hlpl", "iat": now, "exp": now + 600, "nonce": provider.nonce}
        claims |= provider.claims
        token = jwt.encode({"alg": "RS256", "kid": "1"}, claims, provider.key)
        self.answer({"access_token": "unused", "token_type": "Bearer", "id_token": token})

    def log_message(self, *_):
        pass


@contextmanager
def running_provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as provider:
        provider.address = f"http://127.0.0.1:{provider.server_port}"
        provider.key = RSAKey.generate_key(2048, {"kid": "1"})
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        yield provider
        provider.shutdown()
