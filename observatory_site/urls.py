from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import include, path

from observatory_app.api.agents import AgentListViewSet
from observatory_app.api.otlp import OtlpViewSet
from observatory_site.assistants.route import McpView
from observatory_site.server import failures, logins
from observatory_site.server.open_routes import api_docs, health, openapi_document
from observatory_site.sign_in import views as sign_in

admin.site.site_header = admin.site.site_title = "Observatory"
admin.site.index_title = "Admin"
# The lists need the width that the sidebar would take.
admin.site.enable_nav_sidebar = False


urlpatterns = [
    path("", include("observatory_site.pages.urls")),
    path("login/", logins.Login.as_view(), name="login"),
    path("login/provider/", sign_in.begin, name="sign-in"),
    path("login/callback/", sign_in.finish, name="sign-in-callback"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", logins.PasswordChange.as_view(), name="password"),
    # The admin's own form would change the password without putting that on record.
    path("admin/password_change/", logins.PasswordChange.as_view()),
    path("admin/", admin.site.urls),
    path("healthz", health),
    path("api/schema", openapi_document, name="api-schema"),
    path("api/docs", api_docs, name="api-docs"),
    *(path(f"v1/{signal}", OtlpViewSet.as_view({"post": signal})) for signal in ("traces", "logs", "metrics")),
    path("api/public/otel/v1/traces", OtlpViewSet.as_view({"post": "traces"})),
    path("api/mcp", McpView.as_view(), name="mcp"),
    path("api/agents", AgentListViewSet.as_view({"get": "page"})),
    path("api/agents/<agentId>/", include("observatory_app.api.urls")),
    path("api/agents/<agentId>/", include("timeline_app.api.urls")),
]

handler400 = failures.bad_request
handler403 = failures.forbidden
handler404 = failures.not_found
handler500 = failures.server_error
