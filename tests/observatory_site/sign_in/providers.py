"""npm's oidc-provider on a local port."""

import subprocess
from pathlib import Path

import httpx
from filelock import FileLock

from tests.support.processes import require

FOLDER = Path(__file__).parent / "provider"


class Provider:
    def __init__(self, lock):
        node, npm = require("node"), require("npm")
        with FileLock(lock):
            if not (FOLDER / "node_modules" / ".package-lock.json").exists():
                quietly = ["--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts"]
                subprocess.run([npm, "ci", *quietly], cwd=FOLDER, check=True, timeout=300)
        self._process = subprocess.Popen([node, FOLDER / "server.mjs"], stdout=subprocess.PIPE, text=True)
        self.url = next(line for line in self._process.stdout if line.startswith("ready ")).split()[1]

    def stop(self):
        self._process.terminate()
        self._process.wait()
        self._process.stdout.close()

    def register(self, site, method="client_secret_basic"):
        wanted = {"redirect_uris": [f"{site}/login/callback/"], "token_endpoint_auth_method": method}
        client = httpx.post(f"{self.url}/reg", json=wanted).raise_for_status().json()
        return client["client_id"], client["client_secret"]

    def set_user(self, subject, **claims):
        httpx.post(f"{self.url}/users", json={"sub": subject, **claims}).raise_for_status()

    def log_in(self, address, subject):
        """Does what a browser would, and returns the address to which it is sent back. No subject cancels."""
        with httpx.Client(base_url=self.url) as browser:
            form = browser.get(address).headers["Location"]
            return browser.get(browser.post(form, data={"sub": subject}).headers["Location"]).headers["Location"]
