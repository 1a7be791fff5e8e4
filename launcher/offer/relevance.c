/* How well a tool's words match a task's: BM25, from an FTS5 index in memory. */
#include <sqlite3.h>

#include "offer/ranking.h"
#include "offer/terms.h"

enum {
    COLUMN_NAME,
    COLUMN_DESCRIPTION,
    COLUMN_DETAILS,
    COLUMN_COUNT,
};

static const char CREATE[] = "create virtual table tools using fts5(name, description, details, "
                             "tokenize = 'porter unicode61'); begin";
static const char INSERT[] =
    "insert into tools (name, description, details, rowid) values (?, ?, ?, ?)";
static const char SELECT[] = "select rowid, -bm25(tools, 2, 1, 0.5) from tools where tools match ?";

static void close_database(sqlite3 **database)
{
    sqlite3_close(*database);
}

static void close_statement(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

static void add_schema(Buffer *terms, const json_t *schema)
{
    size_t index;
    const char *name;
    json_t *part;
    if (!schema)
        return;
    terms_add(terms, json_text_at(schema, "description"));
    json_array_foreach(json_object_get(schema, "enum"), index, part)
        terms_add(terms, json_string_value(part));
    json_object_foreach(json_object_get(schema, "properties"), name, part) {
        terms_add(terms, name);
        add_schema(terms, part);
    }
    add_schema(terms, json_object_get(schema, "items"));
}

static bool index_tool(sqlite3_stmt *insert, const Tool *tool, size_t place)
{
    Buffer columns[COLUMN_COUNT] = {0};
    Buffer *details = &columns[COLUMN_DETAILS];
    terms_add(&columns[COLUMN_NAME], tool->name.text);
    terms_add(&columns[COLUMN_DESCRIPTION], tool->description.text);
    add_schema(details, tool->input_schema.root);
    add_schema(details, tool->output_schema.root);
    for_each(group, tool->groups)
        terms_add(details, group->text);
    for_each(source, tool->sources)
        terms_add(details, source->text);
    sqlite3_reset(insert);
    for (int i = 0; i < COLUMN_COUNT; i++) {
        sqlite3_bind_text(insert, i + 1, buffer_text(&columns[i]), -1, SQLITE_TRANSIENT);
        buffer_free(&columns[i]);
    }
    sqlite3_bind_int64(insert, COLUMN_COUNT + 1, (sqlite3_int64)place);
    return sqlite3_step(insert) == SQLITE_DONE;
}

/* FTS5 gives no weight to a word that half of the rows have, which among a few tools is any word
 * that two share. So as many empty rows again go in, and one more. */
static bool index_tools(sqlite3 *database, Offers offers)
{
    SCOPED(close_statement) sqlite3_stmt *insert = NULL;
    bool is_fine = sqlite3_exec(database, CREATE, NULL, NULL, NULL) == SQLITE_OK &&
                   sqlite3_prepare_v2(database, INSERT, -1, &insert, NULL) == SQLITE_OK;
    for (size_t i = 0; is_fine && i <= 2 * offers.count; i++)
        is_fine = index_tool(insert, i < offers.count ? offers.items[i].tool : &(Tool){0}, i);
    return is_fine;
}

static bool match_tools(sqlite3 *database, const char *query, Merit *merits)
{
    SCOPED(close_statement) sqlite3_stmt *select = NULL;
    if (sqlite3_prepare_v2(database, SELECT, -1, &select, NULL) != SQLITE_OK)
        return false;
    sqlite3_bind_text(select, 1, query, -1, SQLITE_STATIC);
    int status;
    while ((status = sqlite3_step(select)) == SQLITE_ROW)
        merits[sqlite3_column_int64(select, 0)].relevance = sqlite3_column_double(select, 1);
    return status == SQLITE_DONE;
}

bool weigh_relevance(Offers offers, const char *task, Merit *merits, Error *error)
{
    SCOPED(buffer_free) Buffer query = {0};
    SCOPED(close_database) sqlite3 *database = NULL;
    terms_add_query(&query, task);
    return !query.size ||
           (sqlite3_open(":memory:", &database) == SQLITE_OK && index_tools(database, offers) &&
            match_tools(database, query.data, merits)) ||
           fail(error, REASON_STATE_UNAVAILABLE,
                "cannot search the tools: %s; use a SQLite that has FTS5, or leave out --task",
                sqlite3_errmsg(database));
}
