from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps
from django.db.backends.signals import connection_created

from observatory_site.conf.databases import set_up_session


class SiteConfig(AppConfig):
    name = "observatory_site"

    def ready(self) -> None:
        connection_created.connect(set_up_session)


class AdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "observatory_site.server.admin_site.AdminSite"
