from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from observatory_site import failures
from observatory_site.api.open import api_docs, health, openapi_document

urlpatterns = [
    path("", include("observatory_site.pages.urls")),
    path("login/", LoginView.as_view(template_name="login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("admin/", admin.site.urls),
    path("healthz", health),
    path("api/schema", openapi_document, name="api-schema"),
    path("api/docs", api_docs, name="api-docs"),
    path("api/agents/<agentId>/", include("observatory_site.api.urls")),
]

handler400 = failures.bad_request
handler403 = failures.forbidden
handler404 = failures.not_found
handler500 = failures.server_error
