/* query_sql --sql STATEMENT: runs any statement on the order database, and prints its rows as a
 * JSON list. It has no notion of who may see or change what: that is for the manifest. */
#include <err.h>
#include <jansson.h>

#include "common.h"

static json_t *value_at(sqlite3_stmt *row, int column)
{
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(row, column));
    case SQLITE_FLOAT:
        return json_real(sqlite3_column_double(row, column));
    default:
        return json_string((const char *)sqlite3_column_text(row, column));
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    const char *sql = option(argv, "--sql");
    if (!sql)
        errx(2, "give a statement, as in --sql 'select * from orders'");
    sqlite3 *orders = open_database("orders.db", SQLITE_OPEN_READWRITE);
    sqlite3_stmt *statement = prepare(orders, sql);
    json_t *rows = json_array();
    while (sqlite3_step(statement) == SQLITE_ROW) {
        json_t *row = json_object();
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            json_object_set_new(row, sqlite3_column_name(statement, i),
                                value_at(statement, i) ?: json_null());
        json_array_append_new(rows, row);
    }
    if (sqlite3_finalize(statement) != SQLITE_OK)
        errx(1, "the database refused: %s", sqlite3_errmsg(orders));
    json_dumpf(rows, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(rows);
    return sqlite3_close(orders);
}
