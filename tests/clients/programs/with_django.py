"""The journey of Django, whose settings hold for a whole process."""

import datetime as dt
import io
import sys

import django
import pymysql
import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import IntegrityError, transaction
from django.db.models import Count
from django.db.models.functions import TruncMonth

from tests.clients.journey import (
    ADDED,
    HOST,
    Target,
    same,
    shows,
)


def main(target):
    pymysql.install_as_MySQLdb()
    settings.configure(
        TIME_ZONE="UTC",
        INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth"],
        DATABASES={
            "default": {
                "ENGINE": "django.db.backends.mysql",
                "NAME": target.database,
                "HOST": HOST,
                "PORT": target.port,
                "USER": "root",
            }
        },
    )
    django.setup()
    call_command("migrate", verbosity=0)
    from django.contrib.auth.models import Group, User

    joined = ADDED.replace(microsecond=7, tzinfo=dt.UTC)
    ann = User.objects.create(username="Ann", date_joined=joined)
    ann.groups.add(Group.objects.get_or_create(name="staff")[0])
    with transaction.atomic():
        with pytest.raises(IntegrityError), transaction.atomic():
            User.objects.create(username="Ann")
        User.objects.create(username="Bob", date_joined=joined)
    found = User.objects.get(groups__name="staff", username__contains="nn")
    same((found.pk, found.is_active, found.date_joined), (ann.pk, True, joined))
    months = User.objects.annotate(month=TruncMonth("date_joined")).values_list("month")
    same([(m.date(), n) for m, n in months.annotate(Count("id"))], [(dt.date(2024, 1, 1), 2)])
    models = io.StringIO()
    call_command("inspectdb", stdout=models)
    shows(
        models.getvalue(),
        r"class AuthUser\(",
        r"username = models\.CharField\(unique=True, max_length=150",
        r"models\.ForeignKey\(AuthUser,",
    )


if __name__ == "__main__":
    main(Target(int(sys.argv[1]), sys.argv[2]))
