/* refund_order --id NUMBER [--amount MONEY]: refunds that much of an order, or all that is left. */
#include <err.h>
#include <stdlib.h>

#include "common.h"

#define LARGEST_AMOUNT 1e12

static const char REFUND[] =
    "UPDATE orders SET"
    "  refunded_cents = coalesce(refunded_cents + ?2, amount_cents),"
    "  status = iif(coalesce(refunded_cents + ?2, amount_cents) = amount_cents, 'refunded', "
    "status) "
    "WHERE order_id = ?1 AND status != 'cancelled'"
    "  AND refunded_cents + coalesce(?2, 1) <= amount_cents "
    "RETURNING json_object('order_id', order_id, 'refunded', refunded_cents / 100.0,"
    "                      'status', status)";

static long long cents_in(const char *text)
{
    char *end;
    double amount = strtod(text, &end);
    if (*end || !(amount >= 0.01 && amount <= LARGEST_AMOUNT))
        errx(2, "the amount is not a sum of money above 0, such as 12.50");
    return (long long)(amount * 200 + 1) / 2;
}

int main(int argc, char **argv)
{
    (void)argc;
    const char *id = option(argv, "--id");
    const char *amount = option(argv, "--amount");
    if (!id)
        errx(2, "usage: refund_order --id NUMBER [--amount MONEY]");
    sqlite3 *orders = open_database("orders.db", SQLITE_OPEN_READWRITE);
    sqlite3_stmt *refund = prepare(orders, REFUND);
    sqlite3_bind_text(refund, 1, id, -1, NULL);
    if (amount)
        sqlite3_bind_int64(refund, 2, cents_in(amount));
    if (!print_rows(refund))
        errx(3, "nothing was refunded: there is no such order, it was cancelled, or less than that "
                "is left");
    return sqlite3_close(orders);
}
