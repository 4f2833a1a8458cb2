"""oidc-provider-mock on a local port. It is made to insist on PKCE, and can be made to misbehave."""

import json
import re
import threading

import flask
import httpx
import oidc_provider_mock
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jws, jwt
from joserfc.jwk import RSAKey
from werkzeug.serving import make_server


class Provider:
    def __init__(self):
        app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        app.before_request(self._check_pkce)
        app.after_request(self._edit_answer)
        # Each of these, by path, is given an answer's JSON and returns another.
        self.edits = {}
        self._challenges = set()
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def register(self, site, method="client_secret_basic"):
        wanted = {"redirect_uris": [f"{site}/login/callback/"], "token_endpoint_auth_method": method}
        client = httpx.post(f"{self.url}/oauth2/clients", json=wanted).json()
        return client["client_id"], client["client_secret"]

    def set_user(self, subject, **claims):
        httpx.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def change_id_tokens(self, change, *, publish_key=True):
        """Signs each ID token again with a new key, after changing its claims. A claim of None is left out."""
        key = RSAKey.generate_key(2048, {"kid": "other"})

        def edit(answer):
            claims = json.loads(jws.extract_compact(answer["id_token"].encode()).payload) | change
            claims = {name: value for name, value in claims.items() if value is not None}
            return answer | {"id_token": jwt.encode({"alg": "RS256", "kid": "other"}, claims, key)}

        self.edits["/oauth2/token"] = edit
        if publish_key:
            self.edits["/jwks"] = lambda _: {"keys": [key.as_dict(private=False)]}

    def _check_pkce(self):
        request = flask.request
        if request.path == "/oauth2/authorize" and request.args.get("code_challenge_method") == "S256":
            self._challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            challenge = create_s256_code_challenge(request.form.get("code_verifier", ""))
            return None if challenge in self._challenges else ({"error": "invalid_grant"}, 400)
        return ("", 204) if request.path == "/favicon.ico" else None

    def _edit_answer(self, response):
        if edit := self.edits.get(flask.request.path):
            response.set_data(json.dumps(edit(response.json)))
        if response.mimetype == "text/html":
            # Its pages would load their styles from the internet.
            response.set_data(re.sub(r"<link[^>]*https://[^>]*>", "", response.get_data(as_text=True)))
        return response
