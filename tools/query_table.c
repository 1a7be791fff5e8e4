/* query_table --table NAME: prints the first rows of any table, as a JSON list. It has no notion of
 * who may see which: that is for the manifest. */
#include <err.h>
#include <stddef.h>

#include "common.h"

/* A table's name cannot be a parameter, so SQLite quotes it and its columns into a second query. */
static const char QUERY_MAKER[] =
    "SELECT printf('SELECT json_group_array(json_object(%s)) FROM (SELECT * FROM \"%w\" LIMIT "
    "100)',"
    "              group_concat(printf('%Q, \"%w\"', name, name)), ?1)"
    "FROM pragma_table_info(?1) HAVING count(*)";

int main(int argc, char **argv)
{
    (void)argc;
    sqlite3 *orders = open_database("orders.db", SQLITE_OPEN_READONLY);
    sqlite3_stmt *maker = prepare(orders, QUERY_MAKER);
    sqlite3_bind_text(maker, 1, option(argv, "--table"), -1, NULL);
    if (sqlite3_step(maker) != SQLITE_ROW)
        errx(2, "there is no such table; name one, as in --table orders");
    print_rows(prepare(orders, (const char *)sqlite3_column_text(maker, 0)));
    sqlite3_finalize(maker);
    return sqlite3_close(orders);
}
