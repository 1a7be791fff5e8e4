/* How well a tool's words match a task's: BM25, from an FTS5 index in memory. */
#include <sqlite3.h>
#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>

#include "server/tool_list/synonyms.h"
#include "server/tool_list/tool_stats.h"

enum {
    COLUMN_NAME,
    COLUMN_DESCRIPTION,
    COLUMN_DETAILS,
    COLUMN_COUNT,
};

#define SYNONYM_WEIGHT 0.6

typedef struct {
    sqlite3 *database;
    ToolStats *stats;
} Search;

static const char CREATE[] =
    "create virtual table tools using fts5(name, description, details, tokenize = porter);"
    "create virtual table task using fts5(words, tokenize = porter); begin";
static const char INSERT[] =
    "insert into tools (name, description, details, rowid) values (?, ?, ?, ?)";
static const char SELECT[] = "select rowid, -bm25(tools, 2, 1, 0.5) from tools where tools match ?";

/* Descriptions are few and terse, so that even these would count as rare. */
static const char STOP_WORDS[] =
    " a about all also am an and any are as at be been but by can could d did do does for from "
    "had has have he her him his i if in into is it its just ll m me my need needs of on or our "
    "please re s she should so t than that the their them then there these they this those to us "
    "ve want wants was we were what which will with would you your "
    "的 了 是 在 我 你 他 她 们 我们 吗 呢 吧 把 请 帮 帮我 一 下 一下 个 一个 这 那 这个 那个 有 "
    "和 ";

static bool is_unspaced(ucs4_t character)
{
    return uc_is_property_ideographic(character) || (character >= 0x3041 && character <= 0x30ff);
}

static void add_character(Buffer *terms, ucs4_t character)
{
    uint8_t bytes[6];
    buffer_add(terms, bytes, (size_t)u8_uctomb(bytes, uc_tolower(character), sizeof bytes));
}

static void end_word(Buffer *terms)
{
    if (terms->size && terms->data[terms->size - 1] != ' ')
        buffer_add_text(terms, " ");
}

static void add_next(Buffer *terms, ucs4_t last, ucs4_t next)
{
    if (is_unspaced(last) || is_unspaced(next) || (uc_is_lower(last) && uc_is_upper(next)))
        end_word(terms);
    if (is_unspaced(last) && is_unspaced(next)) {
        add_character(terms, last);
        add_character(terms, next);
        end_word(terms);
    }
    if (uc_is_alnum(next) || uc_is_general_category(next, UC_MARK))
        add_character(terms, next);
    else
        end_word(terms);
}

/* Adds each word and a space. snake_case and camelCase come apart. Chinese and Japanese have no
 * spaces, so each character and each pair of them is a word. `text` is UTF-8, or NULL. */
static void terms_add(Buffer *terms, const char *text)
{
    size_t size;
    text = text ?: "";
    SCOPED_MEMORY uint8_t *normal =
        allocated(u8_normalize(UNINORM_NFKC, (const uint8_t *)text, strlen(text) + 1, NULL, &size));
    ucs4_t last = 0;
    ucs4_t next;
    for (const uint8_t *at = normal; (at = u8_next(&next, at)); last = next)
        add_next(terms, last, next);
    end_word(terms);
}

/* A query that any telling word of the text matches; empty where it has none. */
static void terms_add_query(Buffer *query, const char *text)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer terms = {0};
    terms_add(&terms, text);
    for (char *rest = terms.data, *word; (word = strsep(&rest, " ")) && *word;) {
        const char *quoted = arena_format(&arena, "\"%s\"", word);
        if (strstr(STOP_WORDS, arena_format(&arena, " %s ", word)) ||
            strstr(buffer_text(query), quoted))
            continue;
        buffer_add_text(query, query->size ? " OR " : "");
        buffer_add_text(query, quoted);
    }
}

static void close_database(sqlite3 **database)
{
    sqlite3_close(*database);
}

static void close_statement(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

/* NULL on failure, which a step then reports. */
static sqlite3_stmt *prepare(sqlite3 *database, const char *statement, const char *text)
{
    sqlite3_stmt *prepared = NULL;
    if (sqlite3_prepare_v2(database, statement, -1, &prepared, NULL) == SQLITE_OK)
        sqlite3_bind_text(prepared, 1, text, -1, SQLITE_STATIC);
    return prepared;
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
    add_schema(details, tool->output.output_schema.root);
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
static bool index_tools(sqlite3 *database, AvailableTools tools)
{
    SCOPED(close_statement) sqlite3_stmt *insert = NULL;
    bool is_fine = sqlite3_exec(database, CREATE, NULL, NULL, NULL) == SQLITE_OK &&
                   sqlite3_prepare_v2(database, INSERT, -1, &insert, NULL) == SQLITE_OK;
    for (size_t i = 0; is_fine && i <= 2 * tools.count; i++)
        is_fine = index_tool(insert, i < tools.count ? tools.items[i].tool : &(Tool){0}, i);
    return is_fine;
}

static bool match_tools(const Search *search, const char *query, double weight)
{
    SCOPED(close_statement) sqlite3_stmt *select = prepare(search->database, SELECT, query);
    int status;
    while ((status = sqlite3_step(select)) == SQLITE_ROW)
        search->stats[sqlite3_column_int64(select, 0)].relevance +=
            weight * sqlite3_column_double(select, 1);
    return status == SQLITE_DONE;
}

static int step_once(sqlite3 *database, const char *statement, const char *text)
{
    SCOPED(close_statement) sqlite3_stmt *prepared = prepare(database, statement, text);
    return sqlite3_step(prepared);
}

/* The task is in an index too, so that its words and the synonyms are stemmed alike. */
static bool match_synonyms(const Search *search, const char *task)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer terms = {0};
    terms_add(&terms, task);
    bool is_fine = step_once(search->database, "insert into task values (?)",
                             buffer_text(&terms)) == SQLITE_DONE;
    for (const char *const *row = SYNONYMS; is_fine && *row; row++) {
        const char *query = "";
        for (char *rest = arena_copy(&arena, *row), *word; (word = strsep(&rest, "|"));)
            query = arena_join(&arena, query, " OR ", arena_format(&arena, "\"%s\"", word));
        int status = step_once(search->database, "select 1 from task where task match ?", query);
        is_fine = status == SQLITE_DONE ||
                  (status == SQLITE_ROW && match_tools(search, query, SYNONYM_WEIGHT));
    }
    return is_fine;
}

bool measure_relevance(AvailableTools tools, const char *task, ToolStats *stats, Error *error)
{
    SCOPED(buffer_free) Buffer query = {0};
    SCOPED(close_database) sqlite3 *database = NULL;
    terms_add_query(&query, task);
    bool is_fine = sqlite3_open(":memory:", &database) == SQLITE_OK && index_tools(database, tools);
    const Search search = {database, stats};
    return (is_fine && (!query.size || match_tools(&search, query.data, 1)) &&
            match_synonyms(&search, task)) ||
           fail(error, REASON_STATE_UNAVAILABLE,
                "cannot search the tools: %s; use a SQLite that has FTS5, or leave out --task",
                sqlite3_errmsg(database));
}
