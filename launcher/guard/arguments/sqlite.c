#include "guard/arguments/sqlite.h"

#include "base/strings.h"

#define NO_TABLE "no such table: "
#define BLANKS " \t\r\f\v"

enum {
    MOST_TERMINATORS = 100
};

static bool refuse(SqliteReader *reader, const char *format, ...) PRINTF(2);
static bool refuse(SqliteReader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    reader->refusal =
        arena_format(reader->arena, "it %s", arena_vformat(reader->arena, format, arguments));
    va_end(arguments);
    return false;
}

static bool column_passes(SqliteReader *reader, ClosedColumn column)
{
    if (!column.table)
        return true;
    reader->is_about_table = true;
    reader->line = column.line;
    return refuse(reader,
                  "uses the column %.100s.%.100s, which is denied; name the other columns one by "
                  "one, and join with ON",
                  column.table, column.name);
}

static bool all_columns_pass(SqliteReader *reader, SqliteDatabase *database, const char *table)
{
    ClosedColumns closed = closed_columns(&database->replicas.whole, table);
    return !closed.count || column_passes(reader, closed.items[0]);
}

static bool refuse_own_table(SqliteReader *reader, const char *table)
{
    reader->is_about_table = true;
    return refuse(reader, "uses %.100s, which tells of every table; query the tables", table);
}

static bool kind_passes(SqliteReader *reader, const Inspection *seen)
{
    if (seen->forbidden)
        return refuse(reader,
                      "uses %s; no tool may, so send plain statements on the database's tables",
                      seen->forbidden);
    if (seen->level > reader->level)
        return refuse(reader, "changes %s; this tool takes only queries%s",
                      seen->level == LEVEL_ADMIN ? "the schema" : "rows",
                      reader->level ? ", INSERT, UPDATE and DELETE" : "");
    if (seen->function)
        return refuse(reader,
                      "calls %.100s, which is none of SQLite's own functions; use those, or add it "
                      "to the data source's `allow_functions`",
                      seen->function);
    if (seen->opaque && reader->has_lists)
        return refuse(reader,
                      "makes %s, for which the lists of tables cannot be checked; use tables, "
                      "indexes and views",
                      seen->opaque);
    for_each(table, seen->tables)
        if (reader->has_lists && seen->level != LEVEL_ADMIN && starts_with(*table, "sqlite_"))
            return refuse_own_table(reader, *table);
    return true;
}

static bool cannot_prepare(SqliteReader *reader, const char *fault)
{
    bool lacks_table = starts_with(fault, NO_TABLE);
    reader->is_about_table = lacks_table && reader->has_lists;
    for_each(database, reader->databases) {
        const SchemaEntry *entry =
            lacks_table ? replicas_find(&database->replicas, fault + strlen(NO_TABLE)) : NULL;
        if (entry && entry->fault)
            return refuse(reader,
                          "uses %.100s, which Reach cannot check (%.200s); use other tables",
                          entry->name, entry->fault);
    }
    return refuse(reader,
                  "cannot be read by SQLite %s (%.200s); send whole statements on the database's "
                  "tables, and no command of a shell",
                  sqlite3_libversion(), fault);
}

static bool reach_all_of(SqliteReader *reader, SqliteDatabase *database, const char *name);

/* An index of text shows each column of the table that it is made from. */
static bool reach_contents(SqliteReader *reader, SqliteDatabase *database, const SchemaEntry *index)
{
    Replica *whole = &database->replicas.whole;
    Strings columns = replica_ask(
        whole, "SELECT name FROM pragma_table_xinfo(?1) UNION ALL SELECT '" ROWID "'", index->name);
    for_each(entry, database->replicas.entries) {
        if (entry == index || entry != replicas_find(&database->replicas, entry->name) ||
            !mentions(strchr(index->sql, '(') ?: "", entry->name))
            continue;
        if (entry->is_virtual || equal(entry->type, "view")) {
            if (!strings_contain(database->reached, entry->name) &&
                !reach_all_of(reader, database, entry->name))
                return false;
            continue;
        }
        list_add(reader->arena, &database->reached, entry->name);
        for_each(column, columns)
            if (!column_passes(reader, column_closure(whole, entry->name, *column)))
                return false;
        ClosedColumns closed = closed_columns(whole, entry->name);
        for_each(column, closed)
            if (mentions(index->sql, column->name))
                return column_passes(reader, *column);
    }
    return all_columns_pass(reader, database, index->name);
}

static bool reach(SqliteReader *reader, SqliteDatabase *database, const char *name)
{
    const SchemaEntry *entry = replicas_find(&database->replicas, name);
    const SchemaEntry *owner = replicas_owner_of(&database->replicas, name);
    name = entry ? entry->name : name;
    if (starts_with(name, "sqlite_") || strings_contain(database->reached, name))
        return true;
    list_add(reader->arena, &database->reached, name);
    return (!owner || reach(reader, database, owner->name)) &&
           (!entry || !entry->is_virtual || reach_contents(reader, database, entry));
}

static bool reach_seen(SqliteReader *reader, SqliteDatabase *database, const Inspection *seen)
{
    for_each(table, seen->tables)
        if (!reach(reader, database, *table))
            return false;
    for_each(context, seen->contexts) {
        const SchemaEntry *entry = replicas_find(&database->replicas, *context);
        if (entry && equal(entry->type, "view") && !reach(reader, database, entry->name))
            return false;
    }
    return column_passes(reader, seen->closed);
}

static bool reach_all_of(SqliteReader *reader, SqliteDatabase *database, const char *name)
{
    Inspection seen =
        replica_inspect(&database->replicas.whole, query_of_table(reader->arena, name));
    const SchemaEntry *entry = replicas_find(&database->replicas, name);
    bool is_absent = (!entry || !entry->fault) &&
                     equal(seen.fault ?: "", arena_format(reader->arena, NO_TABLE "%s", name));
    if (seen.fault && !is_absent && reader->has_lists)
        return cannot_prepare(reader, seen.fault);
    return reach(reader, database, name) && reach_seen(reader, database, &seen);
}

static void add_named(SqliteReader *reader, SqliteDatabase *database, Strings tables)
{
    for_each(table, tables)
        if (!starts_with(*table, "sqlite_") && !strings_contain(database->named, *table))
            list_add(reader->arena, &database->named, *table);
}

/* `written` is the caller's statement. Nothing tells which columns a NATURAL join compares. */
static bool uses_pass(SqliteReader *reader, SqliteDatabase *database, const char *sql,
                      const Inspection *seen, const char *written)
{
    if (!reach_seen(reader, database, seen))
        return false;
    if (!reader->has_lists)
        return true;
    Inspection own = seen->drops ? *seen : replica_inspect(&database->replicas.flat, sql);
    if (own.fault || (mentions(written, "natural") && mentions(written, "join")))
        for_each(table, seen->tables)
            if (!all_columns_pass(reader, database, *table))
                return false;
    if (own.fault)
        return cannot_prepare(reader, own.fault);
    add_named(reader, database, own.tables);
    return reach_seen(reader, database, &own);
}

/* The copies change as the database would. SQLite looks into a new view only when it is used. */
static bool change_schema(SqliteReader *reader, SqliteDatabase *database, const char *sql,
                          const Inspection *seen)
{
    Replica *whole = &database->replicas.whole;
    Replica *flat = &database->replicas.flat;
    const char *fault = replica_run(whole, "%s", sql);
    if (fault)
        return cannot_prepare(reader, fault);
    if (replica_run(flat, "%s", sql) && seen->drops && seen->defined)
        replica_run(flat, "DROP TABLE \"%w\"", seen->defined);
    replica_find_marks(whole);
    replica_find_marks(flat);
    Strings defaults = replica_ask(whole,
                                   "SELECT 'SELECT (' || dflt_value || char(10) || ')' FROM "
                                   "pragma_table_xinfo(?1) WHERE dflt_value NOT NULL",
                                   seen->defined);
    for_each(query, defaults) { /* of which the authorizer is told nothing */
        Inspection value = replica_inspect(whole, *query);
        if (!kind_passes(reader, &value))
            return false;
    }
    if (!seen->makes_view)
        return true;
    const char *query = query_of_table(reader->arena, seen->defined);
    Inspection body = replica_inspect(whole, query);
    return (!body.fault || cannot_prepare(reader, body.fault)) && kind_passes(reader, &body) &&
           uses_pass(reader, database, query, &body, sql);
}

/* What a statement replaces counts as read: the real one may fail, or be rolled back. */
static bool statement_passes(SqliteReader *reader, SqliteDatabase *database, const char *sql,
                             const Inspection *seen)
{
    for_each(table, seen->tables) /* a change of the schema keeps them up to date by itself */
        if (reader->has_lists && starts_with(*table, "sqlite_") && mentions(sql, *table))
            return refuse_own_table(reader, *table);
    return uses_pass(reader, database, sql, seen, sql) &&
           (!seen->defined || reach_all_of(reader, database, seen->defined)) &&
           (seen->level != LEVEL_ADMIN || seen->only_explains ||
            change_schema(reader, database, sql, seen));
}

/* Returns where the first statement ends, or NULL. */
static const char *read_statement(SqliteReader *reader, const char *text)
{
    const char *end = NULL;
    const char *fault = NULL;
    for_each(database, reader->databases) {
        Inspection seen = replica_inspect(&database->replicas.whole, text);
        if (!kind_passes(reader, &seen)) {
            add_named(reader, database, seen.tables); /* for the record */
            return NULL;
        }
        if (seen.fault) {
            fault = fault && starts_with(seen.fault, NO_TABLE) ? fault : seen.fault;
            continue;
        }
        end = seen.end;
        const char *sql = arena_slice(reader->arena, text, (size_t)(end - text));
        if (!statement_passes(reader, database, sql, &seen))
            return NULL;
    }
    if (fault && !end)
        reader->is_unknown = !cannot_prepare(reader, fault);
    return end;
}

static bool would_end(const char *text, size_t length, const char *more)
{
    SCOPED(arena_free) Arena arena = {0};
    return sqlite3_complete(arena_format(&arena, "%.*s%s", (int)length, text, more));
}

static bool is_terminator(const char *line)
{
    line += strspn(line, BLANKS);
    size_t length = *line == '/' ? 1 : strncasecmp(line, "go", 2) == 0 ? 2 : 0;
    const char *rest = line + length + strspn(line + length, BLANKS);
    return length && (strchr("\n;", *rest) || starts_with(rest, "--") || starts_with(rest, "/*"));
}

/* SQLite's shell ends a statement at such a line, and takes the next for a command of its own. */
static bool has_terminator(const char *text)
{
    size_t count = 0;
    for (const char *line = text; *line; line = strchrnul(line, '\n'), line += *line != '\0')
        if (is_terminator(line) &&
            (++count > MOST_TERMINATORS || would_end(text, (size_t)(line - text), ";")))
            return true;
    return false;
}

static void begin(SqliteReader *reader)
{
    reader->refusal = NULL;
    reader->is_about_table = reader->is_unknown = false;
    for_each(database, reader->databases)
        database->named = database->reached = (Strings){0};
}

bool sqlite_read_text(SqliteReader *reader, const char *text, bool is_last)
{
    begin(reader);
    if (has_terminator(text))
        return refuse(reader, "has a line of only `go` or `/`, at which a shell would end the "
                              "statement; join that line to the one before");
    for (const char *rest = text; *(rest += strspn(rest, " \t\r\n;"));)
        if (!(rest = read_statement(reader, rest)))
            return false;
    return is_last || would_end(text, strlen(text), ";") ||
           refuse(reader, "ends inside a comment; end the comment, or remove it");
}

bool sqlite_read_name(SqliteReader *reader, const char *text)
{
    begin(reader);
    for_each(database, reader->databases) {
        const SchemaEntry *exact = replicas_find(&database->replicas, text);
        for_each(entry, database->replicas.entries) {
            if (exact ? entry != exact
                      : entry != replicas_find(&database->replicas, entry->name) ||
                            !mentions(text, entry->name))
                continue;
            Inspection whole = {.tables = {&entry->name, 1}};
            add_named(reader, database, whole.tables);
            if (!kind_passes(reader, &whole) || !reach_all_of(reader, database, entry->name))
                return false;
        }
    }
    return true;
}
