from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path
from django_tasks_db.models import DBTaskResult

from observatory_site import failures
from observatory_site.api.measurements import MeasurementViewSet
from observatory_site.api.open import api_docs, health, openapi_document
from observatory_site.pages import measuring

# The queue's rows say nothing that the turn page does not.
admin.site.unregister(DBTaskResult)

_measuring_pages = [
    path("", measuring.measure, name="measure"),
    path("cancel/", measuring.cancel, name="measure-cancel"),
    path("progress/", measuring.progress, name="measure-progress"),
]
_measurement = MeasurementViewSet.as_view({"get": "retrieve", "post": "create", "delete": "cancel"})

urlpatterns = [
    path("", include("observatory_site.pages.urls")),
    path("agents/<id:agent_id>/turns/<id:interaction_id>/measure/", include(_measuring_pages)),
    path("login/", LoginView.as_view(template_name="login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("admin/", admin.site.urls),
    path("healthz", health),
    path("api/schema", openapi_document, name="api-schema"),
    path("api/docs", api_docs, name="api-docs"),
    path("api/agents/<agentId>/turns/<interactionId>/measurement", _measurement),
    path("api/agents/<agentId>/", include("observatory_site.api.urls")),
]

handler400 = failures.bad_request
handler403 = failures.forbidden
handler404 = failures.not_found
handler500 = failures.server_error
