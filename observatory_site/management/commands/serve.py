import socket
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import CommandError, CommandParser
from django.db import connection
from django.urls import get_resolver

from observatory_app.explain.meaning.keeping import model_in_background
from observatory_app.jobs.worker import Worker
from observatory_app.models import Agent
from observatory_site.conf.server_settings import keep_server_settings
from observatory_site.demo import install_demo
from observatory_site.management.base import StoreCommand
from observatory_site.server.http import Server
from observatory_site.server.setup import ensure_operator

_ANY_ADDRESS = ("0.0.0.0", "::")


class Command(StoreCommand):
    help = "Migrate, make the operator 'admin' on the first run, and serve the pages, the admin and the API."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="Address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=int, default=8000, help="Default: %(default)s; 0 picks a free one")
        parser.add_argument("--demo", action="store_true", help="Add three demo agents with a few days of turns")

    def run(self, **options: Any) -> None:
        host, port = options["host"], options["port"]
        if not 0 <= port <= 65535:
            raise CommandError("--port must be between 0 and 65535.")
        name = f"[{host}]" if ":" in host else host
        settings.ALLOWED_HOSTS += [socket.gethostname()] if host in _ANY_ADDRESS else [name]
        # The port is bound first, so that a failure cannot lose the password, which is shown only once.
        try:
            server = Server(host, port)
        except (OSError, ValueError) as error:
            raise CommandError(
                f"Cannot listen on {name}:{port} ({error}). Choose another with --port or --host."
            ) from None
        try:
            keep_server_settings(settings.OBSERVATORY_DATA_DIR)
        except (OSError, ImproperlyConfigured):
            self.say("The data folder cannot be written, so give each command the server's limit and masking rules.")
        if options["demo"]:
            install_demo()
        # Loading the views now keeps the first request from waiting for them.
        get_resolver().url_patterns  # noqa: B018
        public = settings.OBSERVATORY_PUBLIC_URL
        local = f"http://{'127.0.0.1' if host in _ANY_ADDRESS else name}:{server.port}"
        settings.OBSERVATORY_ADDRESS = public.geturl() if public else local
        self._greet(f"{public.geturl()}/ (listening on {local})" if public else f"{local}/", ensure_operator())
        connection.close()
        with model_in_background(), Worker():
            server.run()

    def _greet(self, address: str, new_password: str | None) -> None:
        lines = [f"Observatory is running at {address}"]
        if new_password is None:
            lines.append("  Lost the password? Run: observatory changepassword admin")
        elif settings.OBSERVATORY_ADMIN_PASSWORD:
            lines.append("  Log in as admin, with the password in OBSERVATORY_ADMIN_PASSWORD.")
        else:
            lines += ["  Username: admin", f"  Password: {new_password}", "  It is shown only this once."]
        lines.append(f"  Data: {settings.OBSERVATORY_DATA_DIR if connection.vendor == 'sqlite' else 'PostgreSQL'}")
        if not Agent.objects.filter(is_demo=False).exists():
            is_demo = Agent.objects.exists()
            step = "follow docs/walk-through.md" if is_demo else "make an API key to connect your agent"
            lines.append(f"Next: open that address, log in and {step}.")
        self.stdout.write("\n".join(lines))
        self.stdout.flush()
