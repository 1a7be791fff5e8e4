/* query_customer [--id ID]: prints all that is known of that customer, or of each, as a JSON list.
 */
#include "common.h"

static const char QUERY[] =
    "SELECT json_group_array(json_object("
    "  'customer_id', customer_id, 'name', name, 'phone', phone, 'id_number', id_number,"
    "  'address', json_object('city', city, 'street', street)))"
    "FROM customers WHERE ?1 IS NULL OR customer_id = ?1";

int main(int argc, char **argv)
{
    (void)argc;
    return print_by_id("customers.db", QUERY, option(argv, "--id"));
}
