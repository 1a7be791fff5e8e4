#include "guard/arguments/inspect.h"

#include <fnmatch.h>

#include "guard/arguments/builtins.h"
#include "policy/plan/requests.h"

#define NO_FUNCTION "no such function: "

enum {
    MOST_STAND_INS = 100,
    /* The columns of EXPLAIN. */
    OPCODE = 1,
    P2 = 3,
    P3,
    P4,
    P5,
    P2_IS_REGISTER = 0x10, /* in P5 */
};

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column) ?: "";
}

static bool is_like(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static void add_once(Arena *arena, Strings *names, const char *name)
{
    if (name && !strings_contain(*names, name))
        list_add(arena, names, arena_copy(arena, name));
}

static bool is_table_function(const Replica *replica, const char *name)
{
    for_each(function, replica->table_functions)
        if (strcasecmp(*function, name) == 0)
            return true;
    return false;
}

ClosedColumn column_closure(const Replica *replica, const char *table, const char *column)
{
    for_each(closed, replica->generated)
        if (equal(closed->table, table) && equal(closed->name, column))
            return *closed;
    const Text *entry = rules_deny_column(replica->rules, NULL, table, column);
    return entry ? (ClosedColumn){arena_copy(replica->arena, table),
                                  arena_copy(replica->arena, column), entry->line}
                 : (ClosedColumn){0};
}

ClosedColumns closed_columns(Replica *replica, const char *table)
{
    ClosedColumns all = {0};
    if (!replica->rules->deny_columns.count)
        return all;
    Strings names = replica_ask(replica, "SELECT name FROM pragma_table_xinfo(?1)", table);
    for_each(name, names) {
        ClosedColumn closed = column_closure(replica, table, *name);
        if (closed.table)
            list_add(replica->arena, &all, closed);
    }
    return all;
}

static void note_use(Replica *replica, Level level, const char *table, const char *column)
{
    Inspection *seen = replica->seen;
    if (is_like(table, "sqlite_?(temp_)@(master|schema)") || is_table_function(replica, table))
        return;
    seen->level = level > seen->level ? level : seen->level;
    add_once(replica->arena, &seen->tables, table);
    if (column && !seen->closed.table)
        seen->closed = column_closure(replica, table, column);
}

static void note_definition(Replica *replica, const char *table)
{
    note_use(replica, LEVEL_ADMIN, table, NULL);
    replica->seen->defined = replica->seen->defined ?: arena_copy(replica->arena, table);
}

static void note_function(Replica *replica, const char *name)
{
    Arena *arena = replica->arena;
    if (function_is_forbidden(name))
        replica->seen->forbidden = arena_format(arena, "the function %s", name);
    for_each(stand_in, replica->stand_ins)
        if (strcasecmp(*stand_in, name) == 0 && !function_is_harmless(name) &&
            !list_names(replica->rules->allow_functions, NULL, in_lower_case(arena, name), true))
            replica->seen->function = *stand_in;
}

static void note_pragma(Replica *replica, const char *name, const char *value)
{
    if (!pragma_is_harmless(name, value))
        replica->seen->forbidden =
            arena_format(replica->arena, "PRAGMA %.80s%s", name, value ? " with a value" : "");
    else if (value && pragma_describes_table(name))
        note_use(replica, LEVEL_READ, value, NULL);
}

static void note_schema_change(Replica *replica, int action, const char *first, const char *second)
{
    Inspection *seen = replica->seen;
    seen->level = LEVEL_ADMIN;
    seen->makes_view |= action == SQLITE_CREATE_VIEW || action == SQLITE_CREATE_TEMP_VIEW;
    seen->drops |= action >= SQLITE_DROP_INDEX && action <= SQLITE_DROP_VIEW;
    switch (action) {
    case SQLITE_CREATE_VTABLE:
        seen->opaque = "a virtual table";
        /* fallthrough */
    case SQLITE_CREATE_TABLE:
    case SQLITE_CREATE_TEMP_TABLE:
    case SQLITE_CREATE_VIEW:
    case SQLITE_CREATE_TEMP_VIEW:
    case SQLITE_DROP_TABLE:
    case SQLITE_DROP_TEMP_TABLE:
    case SQLITE_DROP_VIEW:
    case SQLITE_DROP_TEMP_VIEW:
    case SQLITE_DROP_VTABLE:
        return note_definition(replica, first);
    case SQLITE_ALTER_TABLE: /* a new name could hide a real table from the statements after it */
        seen->opaque = equal(first, "temp") ? "a change to a temporary table" : seen->opaque;
        return note_definition(replica, second);
    case SQLITE_CREATE_TRIGGER:
    case SQLITE_CREATE_TEMP_TRIGGER:
        seen->opaque = "a trigger";
        /* fallthrough */
    case SQLITE_DROP_TRIGGER:
    case SQLITE_DROP_TEMP_TRIGGER:
    case SQLITE_CREATE_INDEX:
    case SQLITE_CREATE_TEMP_INDEX:
    case SQLITE_DROP_INDEX:
    case SQLITE_DROP_TEMP_INDEX:
        return note_use(replica, LEVEL_ADMIN, second, NULL);
    case SQLITE_ANALYZE:
    case SQLITE_REINDEX:
        return;
    default:
        seen->forbidden = action == SQLITE_ATTACH   ? "ATTACH"
                          : action == SQLITE_DETACH ? "DETACH"
                                                    : "a statement that Reach does not know";
    }
}

/* A read without a column may be of a WITH query that has a table's name, so the program decides.
 * A pragma would take effect as it is prepared. */
static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema, const char *within)
{
    Replica *replica = context;
    (void)schema;
    if (!replica->seen)
        return SQLITE_OK;
    add_once(replica->arena, &replica->seen->contexts, within);
    if (action == SQLITE_READ && *second)
        note_use(replica, LEVEL_READ, first, second);
    else if (action == SQLITE_INSERT || action == SQLITE_UPDATE || action == SQLITE_DELETE)
        note_use(replica, LEVEL_WRITE, first, action == SQLITE_INSERT ? ROWID : second);
    else if (action == SQLITE_FUNCTION)
        note_function(replica, second);
    else if (action == SQLITE_PRAGMA)
        note_pragma(replica, first, second);
    else if (action != SQLITE_READ && action != SQLITE_SELECT && action != SQLITE_RECURSIVE &&
             action != SQLITE_TRANSACTION && action != SQLITE_SAVEPOINT)
        note_schema_change(replica, action, first, second);
    return action == SQLITE_PRAGMA ? SQLITE_IGNORE : SQLITE_OK;
}

static int compare_nothing(void *context, int size, const void *a, int other_size, const void *b)
{
    (void)context, (void)size, (void)a, (void)other_size, (void)b;
    return 0;
}

static void add_collation(void *context, sqlite3 *connection, int encoding, const char *name)
{
    (void)context;
    sqlite3_create_collation(connection, name, encoding, NULL, compare_nothing);
}

void replica_open(Replica *replica, Arena *arena, const RequestRules *rules)
{
    *replica = (Replica){arena, rules};
    sqlite3_open(":memory:", &replica->connection);
    builtins_set_up(allocated(replica->connection));
    replica_run(replica, "PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = OFF");
    sqlite3_collation_needed(replica->connection, NULL, add_collation);
    sqlite3_set_authorizer(replica->connection, authorize, replica);
}

const char *replica_run(Replica *replica, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = allocated(sqlite3_vmprintf(format, arguments));
    va_end(arguments);
    int status = sqlite3_exec(replica->connection, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return status ? arena_copy(replica->arena, sqlite3_errmsg(replica->connection)) : NULL;
}

Strings replica_ask(Replica *replica, const char *query, const char *parameter)
{
    Strings values = {0};
    sqlite3_stmt *row;
    if (sqlite3_prepare_v2(replica->connection, query, -1, &row, NULL) == SQLITE_OK)
        sqlite3_bind_text(row, 1, parameter, -1, NULL);
    while (row && sqlite3_step(row) == SQLITE_ROW)
        list_add(replica->arena, &values, arena_copy(replica->arena, text_at(row, 0)));
    sqlite3_finalize(row);
    return values;
}

const char *query_of_table(Arena *arena, const char *table)
{
    char *made = allocated(sqlite3_mprintf("SELECT * FROM \"%w\"", table));
    const char *query = arena_copy(arena, made);
    sqlite3_free(made);
    return query;
}

static sqlite3_stmt *program_of(const Replica *replica, const char *sql)
{
    SCOPED(arena_free) Arena arena = {0};
    sqlite3_stmt *program;
    sqlite3_prepare_v2(replica->connection, arena_format(&arena, "EXPLAIN %s", sql), -1, &program,
                       NULL);
    return program;
}

static void mark_virtual(Replica *replica, const char *name, const char *table)
{
    Arena *arena = replica->arena;
    sqlite3_stmt *step = program_of(replica, query_of_table(arena, name));
    while (step && sqlite3_step(step) == SQLITE_ROW)
        if (equal(text_at(step, OPCODE), "VOpen"))
            list_add(arena, &replica->marks,
                     (TableMark){arena_copy(arena, text_at(step, P4)), table});
    sqlite3_finalize(step);
}

void replica_find_marks(Replica *replica)
{
    Strings rows = replica_ask(replica,
                               "SELECT printf('%d.%d %s', place, rootpage, tbl_name) FROM (SELECT "
                               "0 place, * FROM sqlite_schema UNION ALL SELECT 1, * FROM "
                               "sqlite_temp_schema) WHERE type IN ('table', 'index')",
                               NULL);
    replica->marks = (__typeof__(replica->marks)){0};
    for_each(row, rows) {
        char *table = (char *)*row;
        const char *mark = strsep(&table, " ");
        if (ends_with(mark, ".0"))
            mark_virtual(replica, table, table);
        else
            list_add(replica->arena, &replica->marks, (TableMark){mark, table});
    }
    for_each(function, replica->table_functions)
        mark_virtual(replica, *function, NULL);
}

/* A row that is added also opens sqlite_sequence, of itself. */
static bool note_mark(Replica *replica, const char *mark)
{
    for_each(known, replica->marks) {
        if (!equal(known->mark, mark))
            continue;
        if (known->table && !(replica->seen->level && equal(known->table, "sqlite_sequence")))
            note_use(replica, LEVEL_READ, known->table, NULL);
        return true;
    }
    return false;
}

static void note_step(Replica *replica, sqlite3_stmt *step)
{
    Inspection *seen = replica->seen;
    const char *opcode = text_at(step, OPCODE);
    char page[32];
    if ((equal(opcode, "OpenRead") || equal(opcode, "OpenWrite") || equal(opcode, "ReopenIdx")) &&
        !(sqlite3_column_int(step, P5) & P2_IS_REGISTER)) {
        snprintf(page, sizeof page, "%s.%s", text_at(step, P3), text_at(step, P2));
        note_mark(replica, page);
    } else if (equal(opcode, "VOpen") && !note_mark(replica, text_at(step, P4))) {
        seen->forbidden = "a table-valued function that may show any table";
    } else if (equal(opcode, "Vacuum")) {
        seen->level = LEVEL_ADMIN;
        seen->forbidden = sqlite3_column_int(step, P2) ? "VACUUM INTO" : seen->forbidden;
    }
}

/* The shell would find the end of a statement elsewhere than SQLite, after such a parameter. */
static void note_parameters(Inspection *seen, sqlite3_stmt *statement)
{
    const char *sql = sqlite3_sql(statement);
    bool may_have_one = strpbrk(sql, "$@:#");
    for (int i = may_have_one ? sqlite3_bind_parameter_count(statement) : 0; i > 0; i--)
        if (strchr(sqlite3_bind_parameter_name(statement, i) ?: "", '('))
            seen->forbidden = "a parameter with brackets in its name";
}

static void note_program(Replica *replica, sqlite3_stmt *statement)
{
    Inspection *seen = replica->seen;
    note_parameters(seen, statement);
    seen->only_explains = sqlite3_stmt_isexplain(statement);
    if (seen->only_explains)
        return;
    if (!seen->level && !sqlite3_stmt_readonly(statement))
        seen->level = LEVEL_WRITE;
    sqlite3_stmt *step = program_of(replica, sqlite3_sql(statement));
    while (step && sqlite3_step(step) == SQLITE_ROW)
        note_step(replica, step);
    if (!step || sqlite3_finalize(step) != SQLITE_OK)
        seen->fault = arena_copy(replica->arena, sqlite3_errmsg(replica->connection));
}

static bool add_stand_in(Replica *replica, const char *fault)
{
    if (!starts_with(fault, NO_FUNCTION) || replica->stand_ins.count == MOST_STAND_INS)
        return false;
    list_add(replica->arena, &replica->stand_ins, fault + strlen(NO_FUNCTION));
    return builtins_add_stand_in(replica->connection, fault + strlen(NO_FUNCTION));
}

Inspection replica_inspect(Replica *replica, const char *sql)
{
    Inspection seen;
    replica->seen = &seen;
    do {
        sqlite3_stmt *statement;
        seen = (Inspection){0};
        if (sqlite3_prepare_v2(replica->connection, sql, -1, &statement, &seen.end) != SQLITE_OK)
            seen.fault = arena_copy(replica->arena, sqlite3_errmsg(replica->connection));
        else if (statement)
            note_program(replica, statement);
        sqlite3_finalize(statement);
    } while (seen.fault && add_stand_in(replica, seen.fault));
    replica->seen = NULL;
    return seen;
}
