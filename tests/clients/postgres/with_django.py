import os
import sys

import django
from django.conf import settings
from django.core.management import call_command
from django.db import ProgrammingError, connection, models, transaction
from django.db.models.functions import Rank

APPS = "admin auth contenttypes flatpages postgres redirects sessions sites".split()
settings.configure(
    DATABASES={
        "default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}
    },
    INSTALLED_APPS=[f"django.contrib.{app}" for app in APPS],
    USE_TZ=True,
    SECRET_KEY="none",
)
django.setup()


class Order(models.Model):
    order_id = models.IntegerField(primary_key=True)
    status = models.TextField()
    amount = models.DecimalField(max_digits=9, decimal_places=2)
    note = models.JSONField(null=True)

    class Meta:
        app_label, db_table = "shop", "orders"


def read():
    orders = Order.objects.order_by("pk")
    print(list(orders.filter(note__gift=True, status__iregex="^P").values().iterator(3)))
    print(list(Order.objects.values("status").annotate(models.Avg("amount")).order_by("status")))
    ranked = orders.annotate(rank=models.Window(Rank(), order_by=models.F("amount").desc()))
    print(list(ranked.values_list("rank")), orders.filter(status__search="sent").count())
    call_command("inspectdb", "orders", "order_items")


def write():
    Order.objects.bulk_create(Order(number, "new", 1) for number in range(30, 40))
    with transaction.atomic():
        print(Order.objects.update_or_create(pk=1, defaults={"status": "held"}))
        print(Order.objects.filter(status="sent").update(amount=models.F("amount") + 1))
    print(Order.objects.filter(pk__in=[2, 3]).delete())


def migrate():
    call_command("migrate", skip_checks=True)
    call_command("migrate", "sites", "zero", skip_checks=True)


def refused():
    try:
        connection.cursor().execute("select * from employee_compensation")
    except ProgrammingError as error:
        print(error.__cause__.pgcode)
    print(Order.objects.count())


globals()[sys.argv[1]]()
