/* reach audit stats */
#include "audit/query/stats.h"
#include "base/value.h"
#include "cli/audit.h"

enum {
    DEFAULT_TOP = 5
};

static const char *const COUNTS[] = {"calls",   "denied", "violations",
                                     "pending", "errors", "failures"};
static const char *const PERCENTILES[] = {"p50", "p95", "p99"};

static const char *names_of(Arena *arena, const Stats *stats, const json_t *row)
{
    const char *names = "";
    for_each(field, stats->by) {
        const char *key = FIELD_WORDS[field->value].word;
        names = arena_join(arena, names, " / ",
                           !row                      ? key
                           : *json_text_at(row, key) ? name_at(arena, row, key)
                                                     : "-");
    }
    return names;
}

/* With no row, the header. */
static void print_row(const Stats *stats, const json_t *row)
{
    SCOPED(arena_free) Arena arena = {0};
    const json_t *latencies = json_object_get(row, "latency_ms");
    for (size_t i = 0; i < COUNT(COUNTS); i++)
        printf("%*s ", (int)strlen(COUNTS[i]) + (i ? 1 : 3),
               row ? value_spelling(&arena, json_object_get(row, COUNTS[i])) : COUNTS[i]);
    for (size_t i = 0; i < COUNT(PERCENTILES); i++) {
        const json_t *latency = json_object_get(latencies, PERCENTILES[i]);
        printf("%8s ", !row      ? arena_format(&arena, "%s ms", PERCENTILES[i])
                       : latency ? arena_format(&arena, "%.1f", json_number_value(latency))
                                 : "-");
    }
    print_line(stdout, " %s", names_of(&arena, stats, row));
}

static void print_ranking(const Stats *stats, const json_t *rows, const char *key,
                          const char *title, const char *first, const char *second)
{
    size_t index, place;
    const json_t *row, *entry;
    json_array_foreach(rows, index, row)
        json_array_foreach(json_object_get(row, key), place, entry) {
            SCOPED(arena_free) Arena arena = {0};
            if (title)
                printf("\n%8s  %s\n", "calls", title);
            title = NULL;
            print_line(stdout, "%8lld  %s: %s%s%s",
                       json_integer_value(json_object_get(entry, "calls")),
                       names_of(&arena, stats, row), name_at(&arena, entry, first),
                       *json_text_at(entry, second) ? " " : "", name_at(&arena, entry, second));
        }
}

static void print_tables(const Stats *stats, const json_t *rows)
{
    if (json_array_size(rows))
        print_row(stats, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_row(stats, json_array_get(rows, i));
    print_ranking(stats, rows, "refusing_rules", "rules that refused most", "reason", "rule");
    print_ranking(stats, rows, "refused_targets", "targets refused most", "operation", "target");
    print_ranking(stats, rows, "removed_fields", "fields removed most", "field", "");
}

static bool read_grouping(Arena *arena, const Arguments *arguments, Choices *by, Error *error)
{
    const char *usual[] = {"tool", "agent"};
    Strings names = option_items(arena, arguments, "by");
    if (!names.count)
        names = (Strings){usual, COUNT(usual)};
    for_each(name, names) {
        char *spelled = arena_copy(arena, *name);
        if (strchr(spelled, '-'))
            *strchr(spelled, '-') = '_';
        Choice field = {0};
        if (!option_word(arena, "by", FIELD_WORDS, spelled, &field.value, error))
            return false;
        list_add(arena, by, field);
    }
    return true;
}

static int sum_up(Arena *arena, const Arguments *arguments)
{
    SCOPED(query_free) AuditQuery query = {0};
    SCOPED(stats_free) Stats stats = {0};
    uint64_t top = DEFAULT_TOP;
    if (!query_begin(&query, arena, arguments) ||
        !read_grouping(arena, arguments, &stats.by, &query.error) ||
        !option_amount(arguments, "top", UNIT_COUNT, &top, &query.error) ||
        !query_select(&query, stats_add, &stats))
        return trouble(&query.error);
    SCOPED_JSON json_t *rows = stats_json(&stats, top);
    if (!option_value(arguments, "json"))
        print_tables(&stats, rows);
    else
        for (size_t i = 0; i < json_array_size(rows); i++)
            print_json(json_incref(json_array_get(rows, i)));
    return STATUS_FINE;
}

const Command COMMAND_AUDIT_STATS = {
    "audit stats",
    {"reach audit stats",
     "Counts calls, refusals and errors, with latencies and what was refused most.\n`failures` are "
     "allowed calls whose tool did not exit 0.",
     "reach audit stats --since 7d --by tool",
     (const Option[]){{"by", "FIELDS", "what a row is for; else tool,agent", .repeats = true},
                      {"top", "COUNT", "how many rules, targets and fields a row has; else 5"},
                      OPTIONS_FILTER,
                      {"json", NULL, "print JSON Lines"},
                      {0}}},
    .run = sum_up,
};
