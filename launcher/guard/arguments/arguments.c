#include "guard/arguments/arguments.h"

#include "guard/arguments/sqlite.h"
#include "guard/sql/by_names.h"
#include "policy/gates/sql_reader.h"
#include "sandbox/protocol/message.h"

#define MOST_SQLITE_BYTES (128 * MIB)

typedef struct {
    SqlTask *task;
    RequestRules rules;
    SqliteReader sqlite;
    size_t text; /* the one at work */
    json_t *answer;
} Work;

bool arguments_prepare(SqlTask *task, int launcher, Error *error)
{
    SCOPED(message_free) Message message;
    if (!message_receive(launcher, &message) ||
        !(task->question = json_loadb(message.data.data, message.data.size, 0, NULL)))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "requests: the guard was sent SQL that is not whole; report this as a bug");
    DatabaseSearch search = {&task->arena, json_flag_at(task->question, "skips_closed")};
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(task->question, "paths"), index, entry)
        if (!databases_open(&search, name_from_json(&task->arena, json_text_at(entry, "path")),
                            json_count_at(entry, "source"), error))
            return false;
    task->databases = search.found;
    return true;
}

static Texts texts_at(SqlTask *task, const char *key)
{
    Texts texts = {0};
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(task->question, key), index, entry) {
        texts.line = (int)json_count_at(entry, "line");
        list_add(&task->arena, &texts, (Text){json_text_at(entry, "text"), texts.line});
    }
    return texts;
}

static json_t *sources_of(const Database *database)
{
    json_t *sources = json_array();
    for_each(source, database->sources)
        json_array_append_new(sources, json_integer((json_int_t)*source));
    return sources;
}

static bool copy_schemas(Work *work, Error *error)
{
    SqlTask *task = work->task;
    Strings texts = texts_strings(&task->arena, texts_at(task, "texts"));
    work->sqlite.databases.items =
        arena_alloc(&task->arena, (task->databases.count + 1) * sizeof(SqliteDatabase));
    sqlite3_hard_heap_limit64(2 * MOST_SQLITE_BYTES);
    for_each(database, task->databases) {
        SchemaEntries schema;
        if (!database_read_schema(&task->arena, database, &schema, error))
            return false;
        SqliteDatabase *copy = &work->sqlite.databases.items[work->sqlite.databases.count++];
        replicas_make(&copy->replicas, &task->arena, schema, texts, &work->rules);
        SCOPED_JSON json_t *sources = sources_of(database);
        json_array_extend(json_part(work->answer, "databases", json_array), sources);
    }
    return true;
}

static bool refuse(Work *work, const char *why, bool is_about_table, int line)
{
    json_object_set_new(work->answer, "refusal",
                        json_pack("{sI so sb si}", "text", (json_int_t)work->text, "why",
                                  json_name(why), "is_about_table", is_about_table, "line", line));
    return false;
}

static void add_table(Work *work, TableName table, bool is_named, const Database *database)
{
    json_array_append_new(json_part(work->answer, "tables", json_array),
                          json_pack("{sI so so sb so*}", "text", (json_int_t)work->text, "schema",
                                    json_name(table.schema), "name", json_name(table.name),
                                    "is_named", is_named, "sources",
                                    database ? sources_of(database) : NULL));
}

/* Near its hard limit, SQLite may have failed to tell something. */
static bool take_from_sqlite(Work *work, bool has_passed)
{
    const SqliteReader *sqlite = &work->sqlite;
    if (sqlite3_memory_highwater(false) > (sqlite3_int64)MOST_SQLITE_BYTES)
        return refuse(work, "it takes SQLite over 128 MiB to read; send simpler SQL", false, 0);
    for (size_t i = 0; i < sqlite->databases.count; i++) {
        const Database *database = &work->task->databases.items[i];
        for_each(table, sqlite->databases.items[i].named)
            add_table(work, (TableName){NULL, *table}, true, database);
        for_each(table, sqlite->databases.items[i].reached)
            add_table(work, (TableName){NULL, *table}, false, database);
    }
    return has_passed || refuse(work, sqlite->refusal, sqlite->is_about_table, sqlite->line);
}

/* A statement that no database here can prepare may be meant for a server. A later SQLite might
 * run it too, so each table of the same name then counts as read. */
static bool read_sql(Work *work, const char *text, bool is_last)
{
    SqliteReader *sqlite = &work->sqlite;
    SqlServers servers = (SqlServers)json_count_at(work->task->question, "servers");
    bool has_databases = sqlite->databases.count;
    bool is_read = has_databases && sqlite_read_text(sqlite, text, is_last);
    bool is_for_server = !has_databases || (servers && sqlite->is_unknown);
    if (!take_from_sqlite(work, is_read || is_for_server))
        return false;
    if (has_databases && !servers)
        return true;
    SqlReading reading = sql_read_by_names(sqlite->arena, text, &work->rules, sqlite->level,
                                           has_databases || servers != SERVERS_POSTGRES);
    for_each(table, reading.tables)
        add_table(work, *table, true, NULL);
    if (reading.refusal)
        return refuse(work, reading.refusal, reading.is_about_table, reading.line);
    for_each(table, reading.tables)
        if (!is_read && !take_from_sqlite(work, sqlite_read_name(sqlite, table->name)))
            return false;
    return true;
}

static void read_texts(Work *work)
{
    const json_t *texts = json_object_get(work->task->question, "texts");
    json_t *entry;
    json_array_foreach(texts, work->text, entry) {
        const char *text = json_text_at(entry, "text");
        const json_t *next = json_array_get(texts, work->text + 1);
        if (!(json_flag_at(entry, "is_name")
                  ? take_from_sqlite(work, sqlite_read_name(&work->sqlite, text))
                  : read_sql(work, text, !next || json_flag_at(next, "is_name"))))
            return;
    }
}

/* The gate holds the tables to their lists. An entry that names none says that there are lists. */
void arguments_answer(SqlTask *task, int launcher)
{
    Text lists = {"", (int)json_count_at(task->question, "lists_line")};
    SCOPED_JSON json_t *answer = json_object();
    Work work = {task,
                 {.deny_tables = {&lists, lists.line != 0, lists.line},
                  .deny_columns = texts_at(task, "deny_columns"),
                  .allow_functions = texts_at(task, "allow_functions"),
                  .allow_settings = texts_at(task, "allow_settings")},
                 {&task->arena, (Level)json_count_at(task->question, "level"), lists.line},
                 .answer = answer};
    Message reply = {MESSAGE_FAILED};
    if (copy_schemas(&work, &reply.error)) {
        read_texts(&work);
        reply.kind = MESSAGE_DONE;
    }
    SCOPED_MEMORY char *text = json_line(answer);
    reply.data = (Bytes){text, strlen(text)};
    message_send(launcher, &reply);
}
