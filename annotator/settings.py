"""Settings, all from the environment. The defaults suit one machine with no other service; see docs/deployment.md."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF
from django.http.request import split_domain_port

from analysis.errors import InputError
from annotator.server import data_folder

env = environ.Env()


def _positive(name: str, default: float) -> float:
    text = env.str(name, "").strip() or str(default)
    if not re.fullmatch(r"\d*\.?\d+", text) or not float(text):
        raise InputError(f"{name}: '{text}' is not a number above 0")
    return float(text)


DATA_DIR = data_folder.create_data_dir()
data_folder.refuse_abandoned(DATA_DIR)
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

DEBUG = env.bool("SONGFORM_DEBUG", False)
SECRET_KEY = env.str("SONGFORM_SECRET_KEY", "") or data_folder.secret_key(DATA_DIR)

#: The address that people use, if it is not this machine's loopback.
PUBLIC_URL = env.str("SONGFORM_URL", "").strip().rstrip("/").lower()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("SONGFORM_ALLOWED_HOSTS", default=[])]
if PUBLIC_URL:
    if not re.fullmatch(r"https?://[^/?#@\s]+", PUBLIC_URL):
        raise InputError(f"SONGFORM_URL: '{PUBLIC_URL}' must be like https://songform.example.org, with no path")
    ALLOWED_HOSTS.append(split_domain_port(urlsplit(PUBLIC_URL).netloc)[0])
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

HTTPS = PUBLIC_URL.startswith("https://")
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HTTPS
SECURE_REDIRECT_EXEMPT = ["^healthz$"]
SECURE_HSTS_SECONDS = 180 * 86400 if HTTPS else 0
# HSTS for subdomains, and preloading, would bind other sites than this one; they are for the domain's owner to set.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
#: The only peer whose X-Forwarded-For and X-Forwarded-Proto are believed.
TRUSTED_PROXY = env.str("SONGFORM_TRUSTED_PROXY", "") or ("127.0.0.1" if HTTPS else "")

INSTALLED_APPS = [
    "annotator",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "annotator.web.middleware.AddressMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "annotator.web.once.OnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "annotator.accounts.login.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "annotator.web.middleware.TroubleMiddleware",
    "annotator.web.middleware.InputErrorMiddleware",
    "annotator.annotations.showing.AskFirstMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "annotator.urls"
WSGI_APPLICATION = "annotator.wsgi.application"
FORM_RENDERER = "annotator.web.forms.Renderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "annotator.web.tags"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

_DATABASE_URL = env.str("DATABASE_URL", "").strip()
if _DATABASE_URL and not re.match(r"(postgres|postgresql|psql|pgsql)://|sqlite:///.", _DATABASE_URL):
    raise InputError("DATABASE_URL: give a PostgreSQL address, like postgres://USER:PASSWORD@HOST/NAME, or unset it")
DATABASES = {"default": env.db_url_config(_DATABASE_URL or "sqlite://")}
if not _DATABASE_URL:
    DATABASES["default"]["NAME"] = str(DATA_DIR / "songform.sqlite3")
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["ENGINE"] = "annotator.server.sqlite"
    # IMMEDIATE makes a writer wait for its turn at BEGIN; a deferred transaction fails when it upgrades its lock.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
else:
    DATABASES["default"]["ENGINE"] = "annotator.server.postgresql"
    DATABASES["default"]["OPTIONS"] = {"connect_timeout": 10, **DATABASES["default"].get("OPTIONS", {})}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

#: Empty means the embedded queue: workers take their jobs from the Job table.
BROKER_URL = env.str("CELERY_BROKER_URL", "")
#: Multiplies every job's time limit.
JOB_TIME_FACTOR = _positive("SONGFORM_JOB_TIME_FACTOR", 1)

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_AUTOREFRESH = DEBUG
WHITENOISE_MAX_AGE = 0

MEDIA_ROOT = Path(env.str("SONGFORM_FILES_DIR", "") or DATA_DIR / "files").expanduser().resolve()
#: Uploads in transit and jobs' scratch files. The system's own folder is often small, or held in memory.
SCRATCH_DIR = DATA_DIR / "scratch"
STORAGES: dict[str, dict[str, object]] = {
    "default": {"BACKEND": "annotator.server.storage.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if env.str("SONGFORM_S3_BUCKET", ""):
    _bucket, _, _prefix = env.str("SONGFORM_S3_BUCKET").removeprefix("s3://").partition("/")
    STORAGES["default"] = {
        "BACKEND": "annotator.server.s3.BucketStorage",
        "OPTIONS": {
            "bucket_name": _bucket,
            "location": _prefix.strip("/"),
            "endpoint_url": env.str("SONGFORM_S3_ENDPOINT", "") or None,
            "max_memory_size": 16 * 2**20,
        },
    }

MAX_UPLOAD_BYTES = int(_positive("SONGFORM_MAX_UPLOAD_MB", 4096) * 2**20)
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

SESSION_ENGINE = "annotator.accounts.sessions"
AUTH_USER_MODEL = "annotator.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"

# Keyed on name and address together, so that one pupil's typing does not lock out a classroom.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "annotator.accounts.forms.attempted_username"
AXES_FAILURE_LIMIT = 8
AXES_COOLOFF_TIME = 0.25
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"

MAIL_CONFIGURED = bool(env.str("EMAIL_URL", ""))
globals().update(env.email_url_config(env.str("EMAIL_URL", "") or "dummymail://"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("SONGFORM_FROM_EMAIL", "songform@localhost")

#: The addresses at or below which projects may have their webhooks. With none, the server sends nothing.
WEBHOOK_URLS = [url.strip() for url in env.list("SONGFORM_WEBHOOK_URLS", default=[])]
if not all(re.fullmatch(r"https?://[^/?#@\s]+(/[^?#\s]*)?", url) for url in WEBHOOK_URLS):
    raise InputError("SONGFORM_WEBHOOK_URLS: give addresses like https://hooks.example.org/songform, with commas")

PROLIFIC_KEYS_URL = env.str("SONGFORM_PROLIFIC_KEYS_URL", "https://api.prolific.com/.well-known/study/jwks.json")

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:", "blob:"],
        "media-src": [SELF, "blob:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "annotator.accounts.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": [
        "annotator.web.rest.BoundedJSONParser",
        "rest_framework.parsers.MultiPartParser",
        "rest_framework.parsers.FormParser",
    ],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "annotator.web.rest.AnyAccept",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "annotator.web.rest.Pagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "annotator.web.rest.handle_exception",
    "URL_FORMAT_OVERRIDE": None,  # ?format= names a file format here, not a renderer.
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Songform API",
    "DESCRIPTION": "Make a token on your account page and send it as `Authorization: Token …`.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/icon.svg",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None, "docExpansion": "none"},
}

LANGUAGE_CODE = "en-gb"
TIME_ZONE = env.str("SONGFORM_TIME_ZONE", "UTC")
USE_I18N = False
DATE_FORMAT = "j M Y"
DATETIME_FORMAT = "j M Y, H:i"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "annotator.server.logs.Formatter",
            "format": "{asctime} {levelname} {name}: {message}",
            "style": "{",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {name: {"level": "ERROR", "handlers": []} for name in ("django", "waitress.queue")},
}
