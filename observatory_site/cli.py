import gc
import io
import os
import sys
from importlib.metadata import version

USAGE = """\
Usage: observatory COMMAND [options]

  serve            Serve the pages, the admin and the API
  create_key       Make an API key
  import_turns     Read turns from a file
  export_turns     Write turns to standard output
  prune            Apply retention now and give the disk space back
  analyze          Do now what the server works out in the background
  rebuild          Remake the totals and indexes from the stored turns
  verify           Name the turns that are damaged
  mask             Apply today's masking rules to stored turns
  erase_entity     Erase one user
  backup           Copy the SQLite store while the server runs
  measure          Measure which providers caused one turn's reply
  replay           Run recorded turns again after an edit, and check the new replies
  create_operator  Make an operator, for all agents or only some
  mcp              Answer a coding assistant over MCP, on standard input and output
  createsuperuser  Make an administrator
  changepassword   Set an operator's password

'observatory COMMAND --help' explains one; 'observatory help' lists Django's own too."""


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(USAGE)
        return
    if sys.argv[1:] == ["--version"]:
        print(version("agent-observatory"))
        return
    if sys.argv[1] == "mcp":
        # It is only a client of the API, and loading the settings would make a data folder.
        from observatory_site.assistants.command import run

        return run(sys.argv[2:])
    os.environ["DJANGO_SETTINGS_MODULE"] = "observatory_site.settings"
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Exports must be UTF-8 and keep their own line ends, whatever the system's defaults are.
        sys.stdout.reconfigure(encoding="utf-8", newline="")

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    from observatory_site.conf.server_settings import inherit_nothing

    if sys.argv[1] == "serve":
        inherit_nothing()
    # What is imported lasts as long as the process, so collecting it would only slow the start and the exit.
    gc.disable()
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(f"observatory: {error}")
    gc.freeze()
    gc.enable()
    execute_from_command_line(sys.argv)
