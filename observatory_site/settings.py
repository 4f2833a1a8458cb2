"""Django's settings. Those that an operator can set come from conf/environment.py."""

from pathlib import Path

from observatory_site.conf import databases
from observatory_site.conf.data_folder import generated_secret_key, prepare_data_folder
from observatory_site.conf.environment import read_environment
from observatory_site.conf.server_settings import inherited_settings
from observatory_site.conf.sign_in import sign_in_settings

_SITE = Path(__file__).resolve().parent

OBSERVATORY_DATA_DIR = prepare_data_folder(read_environment().OBSERVATORY_DATA_DIR)
_env = read_environment(**inherited_settings(OBSERVATORY_DATA_DIR))

OBSERVATORY_ADMIN_PASSWORD = _env.OBSERVATORY_ADMIN_PASSWORD
OBSERVATORY_PUBLIC_URL = _env.OBSERVATORY_PUBLIC_URL
OBSERVATORY_OIDC = sign_in_settings(_env)
# The links in alerts begin with this. Without a public address, `serve` puts its own here.
OBSERVATORY_ADDRESS = OBSERVATORY_PUBLIC_URL.geturl() if OBSERVATORY_PUBLIC_URL else "http://127.0.0.1:8000"
OBSERVATORY_ALERT_URLS = _env.OBSERVATORY_ALERT_URLS
OBSERVATORY_MAX_ENTRIES = _env.OBSERVATORY_MAX_ENTRIES
OBSERVATORY_MAX_AGE_DAYS = _env.OBSERVATORY_MAX_AGE_DAYS
OBSERVATORY_VERBOSE = _env.OBSERVATORY_VERBOSE
OBSERVATORY_ENHANCERS = _env.OBSERVATORY_ENHANCERS
OBSERVATORY_MASK_KEYS = _env.OBSERVATORY_MASK_KEYS
OBSERVATORY_UNMASKED_KEYS = _env.OBSERVATORY_UNMASKED_KEYS
OBSERVATORY_MASK_PATTERNS = _env.OBSERVATORY_MASK_PATTERNS
OBSERVATORY_RATE_LIMIT = _env.OBSERVATORY_RATE_LIMIT
OBSERVATORY_BUSY_SECONDS = _env.OBSERVATORY_BUSY_SECONDS
OBSERVATORY_CHECKER = _env.OBSERVATORY_CHECKER
OBSERVATORY_CHECKER_EMBEDDINGS = _env.OBSERVATORY_CHECKER_EMBEDDINGS
OBSERVATORY_MODEL_URL = _env.OBSERVATORY_MODEL_URL
OBSERVATORY_MODEL = _env.OBSERVATORY_MODEL
OBSERVATORY_MODEL_KEY = _env.OBSERVATORY_MODEL_KEY
OBSERVATORY_MODEL_TIMEOUT = _env.OBSERVATORY_MODEL_TIMEOUT

# A download whose reader takes nothing for this long is cut off.
STALLED_SECONDS = 120

DEBUG = False
SECRET_KEY = _env.OBSERVATORY_SECRET_KEY or generated_secret_key(OBSERVATORY_DATA_DIR)

SQLITE_PATH = OBSERVATORY_DATA_DIR / "observatory.sqlite3"
if _env.DATABASE_URL:
    DATABASES = {"default": databases.postgres(_env.DATABASE_URL)}
else:
    DATABASES = {"default": databases.sqlite(SQLITE_PATH, busy_seconds=OBSERVATORY_BUSY_SECONDS)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "observatory_site",
    "observatory_app",
    "timeline_app",
    "observatory_site.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "axes",
]

MIDDLEWARE = [
    "observatory_site.server.middleware.tidy_address",
    "django.middleware.security.SecurityMiddleware",
    "observatory_site.server.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "observatory_site.server.middleware.reads_go_first",
    "observatory_site.server.middleware.StoreOutages",
    "observatory_site.server.middleware.ExportLimit",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "observatory_site.server.visibility.limit_to_agents",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "observatory_site.server.middleware.viewer_time_zone",
    "observatory_site.server.middleware.explain_wrong_method",
    "observatory_site.server.forms.Forms",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "observatory_site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel has the templates inside this package; a checkout has them beside it.
        "DIRS": [_SITE / "templates" if (_SITE / "templates").is_dir() else _SITE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "observatory_site.sign_in.views.provider_name",
            ],
            "builtins": ["django.templatetags.static", "observatory_site.pages.common.filters"],
        },
    }
]

USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2_000

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
_prefix = ""
if OBSERVATORY_PUBLIC_URL:
    _prefix = OBSERVATORY_PUBLIC_URL.path
    _host = OBSERVATORY_PUBLIC_URL.hostname or ""
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
    CSRF_TRUSTED_ORIGINS = [f"{OBSERVATORY_PUBLIC_URL.scheme}://{OBSERVATORY_PUBLIC_URL.netloc.lower()}"]
    FORCE_SCRIPT_NAME = _prefix or None
    if OBSERVATORY_PUBLIC_URL.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
        SECURE_HSTS_SECONDS = 365 * 24 * 3600
        # The proxy redirects to HTTPS, and subdomains and preloading are its owner's choice, not ours.
        SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W008", "security.W021"]

# Cookies ignore ports, so under Django's default name ours would clash with other local apps.
SESSION_COOKIE_NAME = "observatory_session"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{_prefix}/"
CSRF_FAILURE_VIEW = "observatory_site.server.logins.csrf_failure"

STATIC_URL = f"{_prefix}/static/"
WHITENOISE_USE_FINDERS = True

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AXES_FAILURE_LIMIT = 5
# django-axes reads this as hours.
AXES_COOLOFF_TIME = 0.25
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_CALLABLE = "observatory_site.server.failures.locked_out"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "observatory_app.api.access.KeyAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["observatory_app.api.access.HasAccess"],
    "DEFAULT_PARSER_CLASSES": ["observatory_app.api.bodies.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["observatory_app.api.bodies.JsonRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "observatory_app.api.bodies.AlwaysJson",
    "DEFAULT_FILTER_BACKENDS": ["observatory_app.api.filters.FilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "observatory_app.api.schema.ApiSchema",
    "EXCEPTION_HANDLER": "observatory_app.api.errors.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Observatory",
    "DESCRIPTION": "Record an agent's turns, and read what influenced them.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVERS": [{"url": _prefix}] if _prefix else [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "POSTPROCESSING_HOOKS": ["observatory_app.api.descriptions.describe_fields"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": "observatory_site.conf.logs.DiscreetFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "observatory_app": {"level": "INFO"},
        "waitress.queue": {"level": "ERROR"},
    },
}
