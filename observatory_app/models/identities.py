from django.conf import settings
from django.db import models


class Identity(models.Model):
    """Links an operator to their account at the OpenID Connect provider."""

    class Basis(models.TextChoices):
        OPERATOR = "operator", "Being an operator"
        GROUP = "group", "A group at the provider"
        DOMAIN = "domain", "A verified mail domain"

    operator = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    # While this is empty the row links nobody, but still says on what basis the operator may come in.
    subject = models.CharField(max_length=255, blank=True)
    basis = models.CharField("let in by", max_length=10, choices=Basis.choices, default=Basis.OPERATOR)
    # These are the configured provider groups that they were in at their latest sign-in.
    groups = models.JSONField(default=list)

    class Meta:
        verbose_name = verbose_name_plural = "sign-in link"
        # Only a superuser may change a link, so there is no permission to hand out.
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["issuer", "subject"],
                condition=~models.Q(subject=""),
                name="one_operator_for_a_subject",
                violation_error_message="This subject is linked to another operator.",
            )
        ]

    def __str__(self) -> str:
        return f"{self.subject or 'nobody'} at {self.issuer}, let in by {self.get_basis_display().lower()}"
