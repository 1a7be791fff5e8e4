/* The SQL in a call's arguments is held to the tool's level, and to the lists of tables. So is an
 * argument that names a table, where nothing else holds a source's lists. */
#include "base/fold.h"
#include "base/value.h"
#include "policy/gates/checks.h"
#include "policy/gates/sql_sources.h"
#include "policy/gates/table_lists.h"
#include "policy/gates/table_rules.h"
#include "policy/plan/requests.h"

#define SIGNS_OF_SQL "\"'`[](),;/*\\\t\r\n"

enum {
    MOST_LOGGED_TABLES = 100
};

/* A string in the arguments. */
typedef struct {
    const char *argument;
    const char *text;
    bool is_name; /* of a table; else it is SQL */
} Item;

typedef struct {
    const GateInput *input;
    const Tool *tool;
    Texts redacted;
    SqlSources sources;
    LIST(Item) items; /* the SQL first */
    int64_t work;
    Error *error;
} Check;

static bool refuse(Check *check, const char *argument, bool is_about_table, int line,
                   const char *why)
{
    const Tool *tool = check->tool;
    line = line ?: tool->level.line ?: tool->gates.sql_arguments.line ?: tool->line;
    gate_cite(check->input, line);
    error_set(check->error, REASON_VALUE_NOT_ALLOWED, line, "%s refuses the argument `%.200s`: %s",
              tool->name.text, argument, why);
    snprintf(check->error->name, sizeof check->error->name, "%s_not_allowed",
             is_about_table ? "table" : "statement");
    return false;
}

static bool is_whole_string(const json_t *value)
{
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

static bool gather_sql(Check *check, json_t *arguments)
{
    const char *name;
    json_t *argument;
    json_object_foreach(arguments, name, argument) {
        if (!texts_contain_alike(check->tool->gates.sql_arguments, name) || json_is_null(argument))
            continue;
        const json_t *item;
        for (size_t i = 0; (item = value_item(argument, i)); i++) {
            if (!is_whole_string(item))
                return refuse(check, name, false, 0,
                              "it is no SQL; send a string without a NUL, or a list of those");
            if (json_string_length(item))
                list_add(check->input->arena, &check->items, (Item){name, json_string_value(item)});
        }
    }
    return true;
}

typedef struct {
    Check *check;
    const char *argument;
} NameSearch;

static bool is_refused_name(const char *key, const json_t *value, const void *context)
{
    const NameSearch *search = context;
    Check *check = search->check;
    const char *text = json_string_value(value);
    if (!json_string_length(value) ||
        !(names_a_table(key) || names_a_table(fold_name(check->input->arena, key))))
        return false;
    if (!is_whole_string(value) || strpbrk(text, SIGNS_OF_SQL) || strstr(text, "--"))
        return !refuse(check, search->argument, true, check->sources.unheld_line,
                       "it is not the plain name of a table; send TABLE or SCHEMA.TABLE");
    list_add(check->input->arena, &check->items, (Item){search->argument, text, true});
    return false;
}

/* A program that is known to take SQL, and gets none in its arguments, may get it in another way.
 */
static bool says_what_it_reads(Check *check)
{
    const Request *request = check->input->request;
    const Tool *tool = check->tool;
    bool inherits_input = tool->run.stdin_mode.value == STDIN_INHERIT ||
                          (tool->run.stdin_mode.value == STDIN_UNSET && !request->arguments.data);
    bool takes_sql = tool->gates.sql_arguments.line && tool->gates.sql_arguments.count;
    return !takes_sql || check->items.count || request->is_trial ||
           (!request->command.count && !inherits_input) ||
           refuse(check, tool->gates.sql_arguments.items[0].text, true, check->sources.unheld_line,
                  "it is missing or empty; the data source's lists hold only for the arguments, so "
                  "send the SQL there, and not in a command or on standard input");
}

static bool gather_names(Check *check, json_t *arguments)
{
    SCOPED_JSON json_t *others = arguments_but_sql(check->tool, arguments);
    const char *place = table_sql_place(others, check->input->request->command, &check->work);
    if (place)
        return refuse(check, arena_copy(check->input->arena, place), true,
                      check->sources.unheld_line, "it " UNCHECKED_SQL "; " UNCHECKED_SQL_REMEDY);
    const char *name;
    json_t *value;
    json_object_foreach(arguments, name, value)
        if (json_object_get(others, name) &&
            value_holds(name, value, is_refused_name, &(NameSearch){check, name}))
            return false;
    return says_what_it_reads(check);
}

/* A message goes into the journal, so it quotes no part of a redacted argument. */
static bool is_secret(const Check *check, const Item *item)
{
    return texts_contain_alike(check->redacted, item->argument);
}

/* The tool's own rules have seen a name already, in gate_values. */
static bool table_passes(Check *check, const Item *item, const RequestRules *rules, UsedTable table)
{
    Arena *arena = check->input->arena;
    const Tool *tool = item->is_name && table.is_named ? &(Tool){0} : check->tool;
    TableVerdict verdict = table_verdict(arena, tool, rules, table, &check->work);
    if (!verdict.fault)
        return true;
    const char *shown = is_secret(check, item)
                            ? "a table that"
                            : arena_format(arena, "the table %.100s%s%.100s, which",
                                           table.schema ?: "", table.schema ? "." : "", table.name);
    return refuse(check, item->argument, true, verdict.line,
                  arena_format(arena, "it %s %s %s; %s", table.is_named ? "names" : "leads to",
                               shown, verdict.fault, verdict.remedy));
}

/* A tool may paste the name into SQL, with or without quotes. Outside SQLite nothing says which
 * columns a table has. */
static bool name_passes(Check *check, const Item *item, const json_t *with_database)
{
    RequestRules rules = rules_by_name(&check->sources, with_database);
    bool is_sqlite = with_database && !check->sources.servers;
    char *words = arena_copy(check->input->arena, item->text);
    char *dot = strrchr(words, '.');
    UsedTable table = {dot ? arena_slice(check->input->arena, words, (size_t)(dot - words)) : NULL,
                       dot ? item->text + (dot - words) + 1 : item->text, true, is_sqlite};
    if (!table_passes(check, item, &rules, table))
        return false;
    const Text *column = is_sqlite ? NULL : rules_deny_column(&rules, NULL, table.name, NULL);
    if (column)
        return refuse(
            check, item->argument, true, column->line,
            "it names a table that may have a denied column; send SQL that names the others");
    bool is_plain = !strchr(words, ' ') && strchr(words, '.') == dot;
    for (const char *word; !is_plain && (word = strsep(&words, " ."));)
        if (*word && !table_passes(check, item, &rules, (UsedTable){NULL, word}))
            return false;
    return true;
}

static const Item *item_of(const Check *check, const json_t *entry)
{
    return &check->items.items[json_count_at(entry, "text") % check->items.count];
}

static bool take_refusal(Check *check, const json_t *refusal, const json_t *with_database)
{
    Arena *arena = check->input->arena;
    const Item *item = item_of(check, refusal);
    bool is_about_table = json_flag_at(refusal, "is_about_table");
    int line = (int)json_count_at(refusal, "line");
    RequestRules rules = rules_by_name(&check->sources, with_database);
    const char *why =
        is_secret(check, item)
            ? "it is beyond this tool's level or lists; take it out of `audit.redact` "
              "to see why"
            : name_from_json(arena, json_text_at(refusal, "why"));
    const char *allowed =
        is_about_table && !line ? allowed_tables(arena, check->tool, &rules) : NULL;
    refuse(check, item->argument, is_about_table, line, why);
    if (allowed)
        error_add(check->error, "You may %s", allowed);
    return false;
}

/* For alerts, whether or not the call passes. */
static void log_tables(const Check *check, const json_t *tables)
{
    Arena *arena = check->input->arena;
    GateLog *log = check->input->log;
    size_t index;
    const json_t *entry;
    json_array_foreach(log ? tables : NULL, index, entry) {
        const char *name =
            log->sql_tables.count == MOST_LOGGED_TABLES
                ? "*"
                : arena_format(
                      arena, "%.130s",
                      name_from_json(arena, arena_join(arena, json_text_at(entry, "schema"), ".",
                                                       json_text_at(entry, "name"))));
        if (log->sql_tables.count <= MOST_LOGGED_TABLES &&
            !is_secret(check, item_of(check, entry)) && !strings_contain(log->sql_tables, name))
            list_add(arena, &log->sql_tables, name);
    }
}

static bool answer_passes(Check *check, const json_t *answer)
{
    Arena *arena = check->input->arena;
    const json_t *with_database = json_object_get(answer, "databases");
    log_tables(check, json_object_get(answer, "tables"));
    if (json_object_get(answer, "refusal"))
        return take_refusal(check, json_object_get(answer, "refusal"), with_database);
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(answer, "tables"), index, entry) {
        const json_t *holders = json_object_get(entry, "sources");
        const char *schema = json_string_at(entry, "schema");
        RequestRules rules = holders ? rules_in_database(&check->sources, holders)
                                     : rules_by_name(&check->sources, with_database);
        UsedTable table = {schema ? name_from_json(arena, schema) : NULL,
                           name_from_json(arena, json_text_at(entry, "name")),
                           json_flag_at(entry, "is_named"), holders};
        if (!table_passes(check, item_of(check, entry), &rules, table))
            return false;
    }
    for_each(item, check->items)
        if (item->is_name && !name_passes(check, item, with_database))
            return false;
    return true;
}

static json_t *ask(Check *check)
{
    const SqlReader *reader = &check->input->sql_reader;
    SCOPED_JSON json_t *question = sql_sources_question(check->input, check->tool, &check->sources);
    if (check->items.items[0].is_name && !json_array_size(json_object_get(question, "paths")))
        return json_object();
    for_each(item, check->items)
        json_array_append_new(json_part(question, "texts", json_array),
                              json_pack("{ss sb}", "text", item->text, "is_name", item->is_name));
    if (reader->ask)
        return reader->ask(reader->context, check->tool, question, check->error);
    error_set(check->error, REASON_PROTECTION_UNAVAILABLE, 0,
              "requests: this command has no guard to read SQL; report this as a bug");
    return NULL;
}

bool gate_sql(const GateInput *input, const Tool *tool, json_t *arguments, Texts redacted,
              Error *error)
{
    if (!tool->gates.sql_arguments.count && !tool->gates.sql_arguments.line)
        return true;
    Check check = {input,
                   tool,
                   redacted,
                   sql_sources_of(input->arena, input->manifest, tool),
                   .work = WORK_LIMIT,
                   .error = error};
    if (!gather_sql(&check, arguments) ||
        (check.sources.unheld_line && !gather_names(&check, arguments)))
        return false;
    if (!check.items.count)
        return true;
    gate_cite(input, tool->gates.sql_arguments.line);
    for_each(source, check.sources.all)
        gate_cite(input, table_rules_line(&source->rules));
    SCOPED_JSON json_t *answer = ask(&check);
    return answer && answer_passes(&check, answer);
}
