/* SQL in an argument, for a SQLite source. What passes is run on a database in which the denied
 * table and the denied column call a function, and that may never be called. */
#include "guard/arguments/sqlite.h"
#include "support.h"

#define OPEN_VIEW "CREATE VIEW staff AS SELECT id, name FROM pay"

static SchemaEntry ENTRIES[] = {
    {"table", "pay", "pay", "CREATE TABLE pay(id, name)"},
    {"table", "people", "people", "CREATE TABLE people(id, name, pin)"},
    {"view", "staff", "staff", OPEN_VIEW},
};

static void touch(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count, (void)values;
    *(bool *)sqlite3_user_data(context) = true;
}

static int interrupt(void *context)
{
    (void)context;
    return true;
}

static bool touches_denied(const char *text)
{
    bool is_touched = false;
    sqlite3 *real;
    sqlite3_open(":memory:", &real);
    sqlite3_limit(real, SQLITE_LIMIT_LENGTH, 100000);
    sqlite3_create_function(real, "touch", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, &is_touched,
                            touch, NULL, NULL);
    expect(!sqlite3_exec(real,
                         "CREATE TABLE people(id, name, pin AS (touch(id)));"
                         "INSERT INTO people VALUES (1, 'a');"
                         "CREATE VIEW pay AS SELECT id, name FROM people WHERE pin;" OPEN_VIEW,
                         NULL, NULL, NULL));
    is_touched = false;
    sqlite3_progress_handler(real, 10000, interrupt, NULL);
    sqlite3_exec(real, text, NULL, NULL, NULL);
    sqlite3_close(real);
    return is_touched;
}

void fuzz(Arena *arena, Bytes input)
{
    const char *text = input.data;
    RequestRules rules = {.deny_columns = {&(Text){"people.pin", 1}, 1, 1}};
    SqliteDatabase database = {0};
    SqliteReader reader = {arena, LEVEL_READ, true, {&database, 1}};
    replicas_make(&database.replicas, arena, (SchemaEntries){ENTRIES, COUNT(ENTRIES)},
                  (Strings){&text, 1}, &rules);
    if (!sqlite_read_text(&reader, text, true))
        expect(reader.refusal);
    else if (!strings_contain(database.reached, "pay"))
        expect(!touches_denied(text));
    sqlite_read_name(&reader, text);
    sqlite3_close(database.replicas.whole.connection);
    sqlite3_close(database.replicas.flat.connection);
}
