"""The admin of recorded data. It lives here because its filters and exports span both apps."""

from django.contrib import admin

from observatory_site.admin import entries, turns

__all__ = ["entries", "turns"]

admin.site.site_header = admin.site.site_title = "Observatory"
admin.site.index_title = "Admin"
admin.site.enable_nav_sidebar = False  # the lists need the width
