/* query_order [--id NUMBER]: prints that order, or the newest ones, as a JSON list. */
#include "common.h"

static const char QUERY[] =
    "SELECT json_group_array(json_object("
    "  'order_id', order_id, 'amount', amount_cents / 100.0, 'refunded', refunded_cents / 100.0,"
    "  'status', status, 'created_at', created_at,"
    "  'customer', json_object('id', customer_id, 'phone', customer_phone),"
    "  'items', (SELECT json_group_array(json_object('sku', sku, 'quantity', quantity))"
    "            FROM order_items WHERE order_items.order_id = found.order_id)))"
    "FROM (SELECT * FROM orders WHERE ?1 IS NULL OR order_id = ?1"
    "      ORDER BY created_at DESC LIMIT 20) AS found";

int main(int argc, char **argv)
{
    (void)argc;
    return print_by_id("orders.db", QUERY, option(argv, "--id"));
}
