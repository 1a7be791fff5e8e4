import asyncio
import sys

import asyncpg


async def read(link):
    # The driver asks the catalogue about a type that it does not know.
    print(await link.fetch("select o, array[o] from orders o where order_id = any($1)", [1, 2]))
    print(await link.fetchval("select ($1::orders).status", (1, 1, "new", 1, None)))
    statement = await link.prepare("select name from customers where customer_id = $1")
    print(statement.get_attributes(), await statement.fetchval(1))
    print((await statement.explain(1))[0]["Plan"]["Node Type"])
    async with link.transaction(isolation="serializable", readonly=True):
        print([row async for row in link.cursor("select * from orders order by 1", prefetch=3)])
        cursor = await link.cursor("select * from order_items order by 1")
        print(await cursor.forward(5), await cursor.fetch(2))
    print(await link.copy_from_table("orders", output=sys.stdout.buffer, format="csv"))
    try:
        await link.execute("select pg_sleep(60)", timeout=0.1)
    except asyncio.TimeoutError:
        print("cancelled")


async def write(link):
    rows = [(number, "batch", 1) for number in range(2000)]
    await link.executemany("insert into order_items values ($1, $2, $3)", rows)
    print(await link.copy_records_to_table("order_items", records=rows))
    async with link.transaction():
        print(await link.execute("update orders set status = $1 where amount < $2", "small", 50))


async def refused(link):
    try:
        await link.fetch("select * from employee_compensation where id = $1", 1)
    except asyncpg.InsufficientPrivilegeError as error:
        print(error.sqlstate)
    print(await link.fetchval("select count(*) from orders"))


async def main():
    """A pool resets each connection that it takes back."""
    async with asyncpg.create_pool(min_size=1) as pool, pool.acquire() as link:
        await globals()[sys.argv[1]](link)


asyncio.run(main())
