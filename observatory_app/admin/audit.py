from django.contrib import admin

from observatory_app.admin.base import ReadOnlyAdmin
from observatory_app.models import AuditRecord


@admin.register(AuditRecord)
class AuditRecordAdmin(ReadOnlyAdmin):
    list_display = ("created_at", "action", "actor", "agent_uuid", "summary")
    list_filter = ("action", "created_at")
    search_fields = ("actor",)

    @admin.display(description="details")
    def summary(self, record: AuditRecord) -> str:
        return "; ".join(f"{name}: {value}" for name, value in record.details.items())
