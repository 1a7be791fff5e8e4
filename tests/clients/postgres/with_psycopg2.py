import datetime
import io
import sys

import psycopg2
from psycopg2 import extras


def read(cursor):
    values = ["it's \\ 第二", b"\0\xff", datetime.date(2020, 1, 2), [1, None], extras.Json({"a": 1})]
    cursor.execute("select %s, encode(%s, 'hex'), %s, %s, %s::jsonb", values)
    print(cursor.fetchall(), extras.HstoreAdapter.get_oids(cursor.connection))
    print(extras.register_composite("orders", cursor).attnames)
    cursor.callproc("order_total", [3])
    print(cursor.fetchall())
    with cursor.connection.cursor("all orders") as named:
        named.itersize = 7
        named.execute("select * from orders order by 1")
        print(list(named))
    cursor.copy_to(sys.stdout, "customers", columns=["name"])
    cursor.connection.reset()


def write(cursor):
    rows = [(number, "batch", 1) for number in range(250)]
    extras.execute_batch(cursor, "insert into order_items values (%s, %s, %s)", rows)
    print(extras.execute_values(cursor, "insert into order_items values %s returning 1", rows))
    cursor.copy_from(io.StringIO("1\tcopied\t2\n"), "order_items")
    print(cursor.rowcount)
    cursor.connection.commit()


def refused(cursor):
    try:
        cursor.execute("select * from employee_compensation")
    except psycopg2.errors.InsufficientPrivilege as error:
        print(error.pgcode)
    cursor.connection.rollback()
    cursor.execute("select count(*) from orders")
    print(cursor.fetchone()[0])


globals()[sys.argv[1]](psycopg2.connect("").cursor())
