#include "guard/arguments/replicas.h"

#include <ctype.h>

#include "guard/arguments/builtins.h"

enum {
    MOST_STEPS = 10000000 /* of a statement that makes a table from a query */
};

static bool is_of_word(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* SQLite has no escapes but the doubled quote. A name can follow a parameter, as in `?1pay`. */
bool mentions(const char *text, const char *name)
{
    size_t length = strlen(name);
    if (!length || strpbrk(name, "\"'`"))
        return strpbrk(text, "\"'`[");
    for (const char *at = text; (at = strcasestr(at, name)); at++)
        if ((at == text || !is_of_word(*name) || !is_of_word(at[-1]) ||
             isdigit((unsigned char)at[-1])) &&
            (!is_of_word(name[length - 1]) || !is_of_word(at[length])))
            return true;
    return false;
}

static bool is_view(const SchemaEntry *entry)
{
    return equal(entry->type, "view");
}

static bool is_relation(const SchemaEntry *entry)
{
    return is_view(entry) || equal(entry->type, "table");
}

const SchemaEntry *replicas_find(const Replicas *replicas, const char *name)
{
    for_each(entry, replicas->entries)
        if (is_relation(entry) && strcasecmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

static bool may_own(const SchemaEntry *entry, const char *name)
{
    size_t length = strlen(entry->name);
    return entry->is_virtual && strncasecmp(name, entry->name, length) == 0 && name[length] == '_';
}

const SchemaEntry *replicas_owner_of(const Replicas *replicas, const char *name)
{
    const SchemaEntry *owner = NULL;
    for_each(entry, replicas->entries)
        if (may_own(entry, name) && (!owner || strlen(entry->name) > strlen(owner->name)))
            owner = entry;
    return owner;
}

/* A table's triggers are left out, as the lists do not hold for them. A view's say what a write to
 * it means. */
static bool needs(const SchemaEntry *user, const SchemaEntry *entry)
{
    if (!is_relation(entry))
        return (is_view(user) || equal(entry->type, "index")) &&
               strcasecmp(entry->table, user->name) == 0;
    bool has_body = is_view(user) || user->is_virtual || equal(user->type, "trigger");
    return strcasecmp(user->table, entry->name) == 0 || may_own(entry, user->name) ||
           (has_body && mentions(user->sql, entry->name));
}

static bool any_mentions(Strings texts, const char *name)
{
    for_each(text, texts)
        if (mentions(*text, name))
            return true;
    return false;
}

static SchemaEntries choose_entries(Arena *arena, SchemaEntries schema, Strings texts)
{
    SchemaEntries chosen = {0};
    bool *is_chosen = arena_alloc(arena, schema.count + 1);
    for (size_t users = 0; users <= chosen.count; users++)
        for (size_t i = 0; i < schema.count; i++)
            if (!is_chosen[i] && (users ? needs(&chosen.items[users - 1], &schema.items[i])
                                        : any_mentions(texts, schema.items[i].name))) {
                is_chosen[i] = true;
                list_add(arena, &chosen, schema.items[i]);
            }
    return chosen;
}

/* A virtual table may look at the table that it indexes, and makes its own. */
typedef enum {
    TURN_TABLE,
    TURN_VIRTUAL,
    TURN_OWNED_OR_VIEW,
    TURN_OTHER,
    TURN_COUNT,
} Turn;

static Turn turn_of(const Replicas *replicas, const SchemaEntry *entry)
{
    if (!is_relation(entry) || entry->is_virtual)
        return entry->is_virtual ? TURN_VIRTUAL : TURN_OTHER;
    return is_view(entry) || replicas_owner_of(replicas, entry->name) ? TURN_OWNED_OR_VIEW
                                                                      : TURN_TABLE;
}

/* SQLite does not tell which of a table's expressions has read the closed column. */
static void close_generated(Replica *replica, const char *table, int line)
{
    Strings names =
        replica_ask(replica, "SELECT name FROM pragma_table_xinfo(?1) WHERE hidden > 1", table);
    for_each(name, names)
        list_add(replica->arena, &replica->generated, (ClosedColumn){table, *name, line});
}

static void close_rowid(Replica *replica, const char *table)
{
    if (!replica->rules->deny_columns.count)
        return;
    Strings keys =
        replica_ask(replica,
                    "SELECT name FROM pragma_table_xinfo(?1) WHERE pk AND type LIKE 'integer' "
                    "AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk')",
                    table);
    for_each(key, keys) {
        ClosedColumn closed = column_closure(replica, table, *key);
        if (closed.table)
            list_add(replica->arena, &replica->generated,
                     (ClosedColumn){table, ROWID, closed.line});
    }
}

static const char *copy_entry(Replica *replica, const SchemaEntry *entry)
{
    Inspection seen = replica_inspect(replica, entry->sql);
    const char *fault =
        seen.fault ?: replica_run(replica, "%.*s", (int)(seen.end - entry->sql), entry->sql);
    if (!fault && seen.closed.table && is_relation(entry))
        close_generated(replica, entry->name, seen.closed.line);
    if (!fault && equal(entry->type, "table"))
        close_rowid(replica, entry->name);
    return fault;
}

static void flatten_view(Replicas *replicas, const char *view)
{
    Replica *whole = &replicas->whole;
    replica_inspect(whole, query_of_table(whole->arena, view)); /* for the stand-ins it needs */
    Strings columns = replica_ask(
        whole, "SELECT group_concat(printf('\"%w\"', name)) FROM pragma_table_xinfo(?1)", view);
    for_each(list, columns)
        replica_run(&replicas->flat, "CREATE TABLE \"%w\"(%s)", view, *list);
}

static void hide_closed_columns(Replica *flat, const char *table)
{
    ClosedColumns columns = closed_columns(flat, table);
    for_each(column, columns)
        replica_run(flat, "ALTER TABLE \"%w\" RENAME \"%w\" TO \"closed %w\"", table, column->name,
                    column->name);
    if (columns.count)
        replica_run(flat, "ALTER TABLE \"%w\" ADD \"beside a closed one\" ANY", table);
}

static int interrupt(void *context)
{
    (void)context;
    return true;
}

/* While it counts changes, SQLite copies no table into another behind the authorizer's back. */
static void finish(Replica *replica, Strings table_functions)
{
    replica->table_functions = table_functions;
    replica_find_marks(replica);
    replica_run(replica, "PRAGMA count_changes = ON");
    sqlite3_progress_handler(replica->connection, MOST_STEPS, interrupt, NULL);
}

static Strings choose_table_functions(const Replicas *replicas, Arena *arena, Strings texts)
{
    Strings all = harmless_table_functions(arena);
    Strings chosen = {0};
    for_each(name, all) {
        bool is_needed = any_mentions(texts, *name);
        for_each(entry, replicas->entries)
            is_needed = is_needed || mentions(entry->sql, *name);
        if (is_needed && !replicas_find(replicas, *name))
            list_add(arena, &chosen, *name);
    }
    return chosen;
}

void replicas_make(Replicas *replicas, Arena *arena, SchemaEntries schema, Strings texts,
                   const RequestRules *rules)
{
    replicas->entries = choose_entries(arena, schema, texts);
    replica_open(&replicas->whole, arena, rules);
    replica_open(&replicas->flat, arena, rules);
    for (Turn turn = 0; turn < TURN_COUNT; turn++)
        for_each(entry, replicas->entries) {
            if (turn_of(replicas, entry) != turn)
                continue;
            entry->fault = copy_entry(&replicas->whole, entry);
            if (equal(entry->type, "table") || equal(entry->type, "index"))
                copy_entry(&replicas->flat, entry);
        }
    for_each(entry, replicas->entries) {
        if (is_view(entry))
            flatten_view(replicas, entry->name);
        if (is_relation(entry) && !entry->is_virtual)
            hide_closed_columns(&replicas->flat, entry->name);
    }
    Strings table_functions = choose_table_functions(replicas, arena, texts);
    finish(&replicas->whole, table_functions);
    finish(&replicas->flat, table_functions);
}
