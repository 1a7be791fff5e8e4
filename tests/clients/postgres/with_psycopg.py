import sys

import psycopg
from psycopg.types import TypeInfo

ORDER = "select status, amount, note from orders where order_id = %s"
ITEM = "insert into order_items values (%s, %s, %s)"


def read(link):
    link.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    link.read_only = False
    for number in range(1, 9):  # the sixth is prepared
        print(link.execute(ORDER, [number], binary=number % 2).fetchall())
    print(link.execute("select name from customers where name = any(%s)", [["第二"]]).fetchall())
    with link.pipeline():
        cursors = [link.execute(ORDER, [number], prepare=True) for number in range(1, 21)]
    print([cursor.fetchone() for cursor in cursors])
    with link.cursor("paid", scrollable=True, withhold=True) as cursor:
        cursor.execute("select * from open_orders where amount > %s order by 1", [30])
        link.commit()
        print(cursor.fetchmany(2), cursor.scroll(-1), cursor.fetchall())
    with link.cursor().copy("copy orders to stdout (format binary)") as copy:
        print(b"".join(copy))
    print(list(link.cursor().stream("select sku from order_items order by 1")))
    print(TypeInfo.fetch(link, "jsonb").oid)
    link.rollback()


def write(link):
    cursor = link.cursor()
    cursor.executemany(ITEM, [(number, "batch", 1) for number in range(30)])
    print(cursor.rowcount)
    with cursor.copy("copy order_items from stdin") as copy:
        for number in range(3000):
            copy.write_row((number, "第\t二", None))
    with link.transaction(force_rollback=True):
        print(link.execute("delete from orders returning order_id").fetchall())
    link.execute("listen restocked")
    link.execute("select pg_notify('restocked', 'sku-1')")
    link.add_notify_handler(lambda notice: print(notice.payload))


def refused(link):
    link.autocommit = True
    try:
        with link.pipeline():
            link.execute(ORDER, [1])
            link.execute("select * from employee_compensation where id = %s", [1])
    except psycopg.errors.InsufficientPrivilege as error:
        print(error.sqlstate)
    print(link.execute("select count(*) from orders").fetchone()[0])


with psycopg.connect() as connection:
    globals()[sys.argv[1]](connection)
