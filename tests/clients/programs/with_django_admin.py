"""Django's auth and admin, through its test client. It is its own URL configuration."""

import io
import sys

import django
import pymysql
import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import IntegrityError, connection

from tests.clients.journey import HOST, Target, same, shows

urlpatterns = []


def configure(target):
    pymysql.install_as_MySQLdb()
    contrib = "django.contrib"
    database = {"NAME": target.database, "HOST": HOST, "PORT": target.port, "USER": "root"}
    processors = [
        "django.template.context_processors.request",
        f"{contrib}.auth.context_processors.auth",
        f"{contrib}.messages.context_processors.messages",
    ]
    settings.configure(
        SECRET_KEY="for a test",
        TIME_ZONE="UTC",
        ALLOWED_HOSTS=["testserver"],
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        PASSWORD_HASHERS=[f"{contrib}.auth.hashers.MD5PasswordHasher"],
        INSTALLED_APPS=[
            f"{contrib}.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages")
        ],
        MIDDLEWARE=[
            f"{contrib}.sessions.middleware.SessionMiddleware",
            f"{contrib}.auth.middleware.AuthenticationMiddleware",
            f"{contrib}.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": processors},
            }
        ],
        DATABASES={"default": {"ENGINE": "django.db.backends.mysql", **database}},
    )
    django.setup()


def main(target):
    configure(target)
    call_command("migrate", verbosity=0)
    from django.contrib import admin
    from django.contrib.admin.models import LogEntry
    from django.contrib.auth.models import Group, Permission, User
    from django.test import Client
    from django.urls import path

    urlpatterns.append(path("admin/", admin.site.urls))
    boss = User.objects.create_superuser("Boss", "Boss@example.com", "secret")
    same(User.objects.get(email__iexact="BOSS@EXAMPLE.COM").pk, boss.pk)
    same(User.objects.filter(username__contains="boss").count(), 0)
    with pytest.raises(IntegrityError, match="1062"):
        User.objects.create(username="BOSS")
    with pytest.raises(IntegrityError, match="1452"):
        User.groups.through.objects.create(user=boss, group_id=999)

    browser = Client()

    def page(url, **form):
        reply = browser.post(url, form, follow=True) if form else browser.get(url)
        same(reply.status_code, 200)
        return reply.content.decode()

    shows(page("/admin/login/?next=/admin/", username="Boss", password="secret"), "Recent actions")
    passwords = {"password1": "x9-long-one", "password2": "x9-long-one"}
    shows(page("/admin/auth/user/add/", username="Ann", **passwords), "was added successfully")
    shows(page("/admin/auth/user/add/", username="ANN", **passwords), "already exists")
    rights = [each.pk for each in Permission.objects.filter(codename__istartswith="VIEW")]
    shows(page("/admin/auth/group/add/", name="Readers", permissions=rights), "added successfully")
    ann, readers = User.objects.get(username="ann"), Group.objects.get()
    ann.groups.add(readers)
    same(ann.has_perm("auth.view_user"), True)
    shows(page(f"/admin/auth/user/?q=aNN&groups__id__exact={readers.pk}"), "1 result", ">Ann<")
    shows(page(f"/admin/auth/user/{ann.pk}/change/"), "Readers")
    with pytest.raises(IntegrityError, match="1451"), connection.cursor() as cursor:
        cursor.execute("DELETE FROM auth_group")
    shows(page(f"/admin/auth/group/{readers.pk}/delete/", post="yes"), "deleted successfully")
    same((ann.groups.count(), LogEntry.objects.count()), (0, 3))
    call_command("flush", interactive=False, stdout=io.StringIO())
    same(User.objects.count(), 0)
    call_command("migrate", "admin", "zero", verbosity=0)


if __name__ == "__main__":
    main(Target(int(sys.argv[1]), sys.argv[2]))
