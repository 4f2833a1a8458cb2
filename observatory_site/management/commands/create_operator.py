import secrets
from typing import Any

from django.contrib.auth.models import Group, Permission, User
from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from observatory_app.access.agent_limits import set_limit
from observatory_app.access.changes import change_on_record
from observatory_site.management.base import ACTOR, StoreCommand, chosen_agents
from observatory_site.server.setup import READ_ONLY_GROUP

# What deletes recorded data, and what concerns operators or prices, is left for an administrator to grant.
_DAILY_WORK = (
    *("view_agent", "view_turn", "view_providerentry", "view_timelineentry", "view_auditrecord"),
    *("add_turn", "add_review", "mute_finding", "export_turn", "measure_turn"),
    *("view_apikey", "add_apikey", "change_apikey"),
)


class Command(StoreCommand):
    help = "Make an operator and print their password. Only its hash is stored, so it cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="The name that they log in with")
        parser.add_argument(
            "--agent",
            action="append",
            help="The id or name of an agent that they may see. Repeat it for more (default: every agent)",
        )
        parser.add_argument("--read-only", action="store_true", help="They may view and do nothing else")

    def run(self, **options: Any) -> None:
        agents = [agent for text in options["agent"] or () for agent in chosen_agents(text)]
        operator, password = (
            User(username=User.normalize_username(options["name"]), is_staff=True),
            secrets.token_hex(10),
        )
        operator.set_password(password)
        with change_on_record(ACTOR, operator):
            _check_name(operator)
            operator.save()
            set_limit(operator, agents or None)
            if options["read_only"]:
                operator.groups.add(Group.objects.get(name=READ_ONLY_GROUP))
            else:
                operator.user_permissions.set(Permission.objects.filter(codename__in=_DAILY_WORK))
        self.stdout.write(password)


def _check_name(operator: User) -> None:
    """The admin's form also refuses a name that differs from another only in case."""
    try:
        operator.clean_fields()
    except ValidationError as error:
        raise CommandError(f"{operator.username!r} cannot be an operator's name. {' '.join(error.messages)}") from None
    if taken := User.objects.filter(username__iexact=operator.username).first():
        raise CommandError(f"There is already an operator {taken}. Change them in the admin, or choose another name.")
