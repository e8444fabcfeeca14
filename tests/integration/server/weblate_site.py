"""Sets a Weblate up, installs our server in it, and prints what it suggests for some strings.

Weblate's own Python runs this, inside `pg_virtualenv`: FOLDER URL KEY STRING...
"""

import json
import os
import sys

import django
from django.conf import settings
from django.core.management import call_command
from django.test import Client
from weblate import settings_example

folder, url, key, *strings = sys.argv[1:]
database = {x: os.environ[f"PG{x}"] for x in ("HOST", "PORT", "USER", "PASSWORD")}
example = {name: value for name, value in vars(settings_example).items() if name.isupper()}
settings.configure(
    **example
    | {
        "DATA_DIR": folder,
        "CACHE_DIR": f"{folder}/cache",
        "SITE_DOMAIN": "localhost",
        "SECRET_KEY": "only for this test",
        "DATABASES": {"default": example["DATABASES"]["default"] | database | {"NAME": "postgres"}},
        "CACHES": {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}},
        "CELERY_TASK_ALWAYS_EAGER": True,
        "CELERY_BROKER_URL": "memory://",
        "CELERY_RESULT_BACKEND": None,
        "LOGGING_CONFIG": None,
    }
)
django.setup()
call_command("migrate", verbosity=0)

from weblate.auth.models import User  # noqa: E402
from weblate.lang.models import Language  # noqa: E402
from weblate.trans.models import Project, Unit  # noqa: E402
from weblate.vcs.git import LocalRepository  # noqa: E402

client = Client()
client.force_login(User.objects.create_superuser("admin", "admin@example.org", "password"))
form = {"url": url, "key": key}
installed = client.post("/manage/machinery/libretranslate/", form, secure=True)
assert installed.status_code == 302, installed.context_data["form"].errors

entries = "".join(f'\n#, python-format\nmsgid "{text}"\nmsgstr ""\n' for text in strings)
header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
project = Project.objects.create(name="Test", slug="test")
LocalRepository.from_files(f"{project.full_path}/strings", {"en.po": (header + entries).encode()})
project.component_set.create(
    name="Strings",
    slug="strings",
    vcs="local",
    repo="local:",
    branch="main",
    filemask="*.po",
    file_format="po",
    source_language=Language.objects.get(code="de"),
)
units = (Unit.objects.get(source=text, translation__language__code="en") for text in strings)
answers = [client.post(f"/js/translate/libretranslate/{x.pk}/", secure=True).json() for x in units]
print(json.dumps(answers))
