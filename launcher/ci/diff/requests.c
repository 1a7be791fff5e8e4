#include "ci/diff/requests.h"

#include <fnmatch.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/strings.h"
#include "ci/diff/endpoints.h"
#include "policy/manifest/request_patterns.h"
#include "policy/plan/requests.h"

/* One way to some data, and the lists that hold on it. */
typedef struct {
    const char *text;         /* of the endpoint; or a path, or the name of a source with neither */
    const Endpoint *endpoint; /* or NULL */
    const RequestRules
        *rules; /* NULL for a bare grant, which counts only where nothing else does */
    int line;
    Variables headers;
} Way;
typedef LIST(Way) Ways;

static void add_ways(const Collector *collector, Ways *ways, Texts paths, Endpoints endpoints,
                     const RequestRules *rules, Variables headers)
{
    static const RequestRules NO_LISTS;
    for_each(path, paths)
        list_add(collector->arena, ways,
                 (Way){path_for(collector, path->text), NULL, rules, path->line});
    for_each(declared, endpoints) {
        const Endpoint *endpoint = endpoint_to_compare(collector, declared);
        list_add(collector->arena, ways,
                 (Way){endpoint->text, endpoint,
                       rules
                           ?: service_is_guarded(&endpoint->service) ? &NO_LISTS
                                                                     : NULL,
                       endpoint->line, headers});
    }
}

static void list_changed_rows(const Collector *collector, const Tool *tool, Ways ways)
{
    const char *aspect = "the rows that it changes are at most";
    bool can_change = false;
    for_each(way, ways)
        can_change |= way->endpoint && way->endpoint->service.scheme == SCHEME_POSTGRES &&
                      tool_request_level(tool) != LEVEL_READ;
    if (can_change)
        demand_amount(collector, aspect, SHAPE_AT_MOST, UNIT_COUNT, tool->run.max_rows_changed);
    else
        add_term(collector, (Term){true, aspect, SHAPE_AT_MOST, "0", .is_implied = true});
}

void list_requests(const Collector *collector, const Tool *tool)
{
    Ways *ways = arena_alloc(collector->arena, sizeof *ways);
    for_each(name, tool->sources) {
        const Source *source = manifest_source(collector->manifest, name->text);
        add_ways(collector, ways, source->paths, source->endpoints, &source->rules,
                 source->headers);
        if (!source->paths.count && !source->endpoints.count)
            list_add(collector->arena, ways, (Way){name->text, NULL, &source->rules, name->line});
    }
    add_ways(collector, ways, tool->sandbox.read, tool->sandbox.network, NULL, (Variables){0});
    add_ways(collector, ways, tool->sandbox.write, (Endpoints){0}, NULL, (Variables){0});
    add_term(collector, (Term){true, "its lists", SHAPE_LISTS, .detail = ways});
    list_changed_rows(collector, tool, *ways);
    const json_t *properties = json_object_get(tool->input_schema.root, "properties");
    for_each(name, tool->gates.sql_arguments)
        add_term(collector,
                 (Term){true, "Reach checks the SQL in the argument", SHAPE_TEXT, name->text,
                        name->line,
                        .is_implied = !name->line && !json_object_get(properties, name->text)});
}

/* All that holds on one side where a way leads. */
typedef struct {
    const Way *first; /* NULL where that side does not get there */
    bool is_guarded;
    bool is_http;
    RequestRules rules;
    Texts headers; /* their names, in lower case */
} Held;

static Held held_at(Arena *arena, Ways ways, const Way *place)
{
    Held held = {0};
    bool has_rules = false;
    for_each(way, ways) {
        if (way->endpoint ? !place->endpoint || !endpoint_reaches(way->endpoint, place->endpoint)
                          : place->endpoint || !path_within(place->text, way->text))
            continue;
        held.first = held.first ?: way;
        held.is_guarded |= way->endpoint && service_is_guarded(&way->endpoint->service);
        held.is_http |= way->endpoint && way->endpoint->service.scheme == SCHEME_HTTP;
        for_each(header, way->headers)
            list_add(arena, &held.headers,
                     (Text){in_lower_case(arena, header->name), header->line});
        if (way->rules)
            held.rules = has_rules ? rules_merge(arena, held.rules, way->rules) : *way->rules;
        has_rules |= way->rules != NULL;
    }
    return held;
}

/* Whether the first entry names all that the second does. A star in the second is matched as a
 * letter, which only a star in the first can do. */
typedef bool EntryTest(Arena *arena, const char *wide, const char *narrow);

static Strings in_full(Arena *arena, const char *entry, size_t length)
{
    Strings names = {0};
    Strings given = entry_names(arena, entry);
    while (names.count + given.count < length)
        list_add(arena, &names, "*");
    for_each(name, given)
        list_add(arena, &names, *name);
    return names;
}

/* Without a schema it allows only what is in the search path, as `public` nearly always is. */
static bool allows_name(Arena *arena, const char *wide, const char *narrow)
{
    Strings names = in_full(arena, narrow, 2);
    return (entry_length(wide) > 1 || entry_length(narrow) == 1 ||
            (names.count && equal(names.items[0], "public"))) &&
           entry_matches(wide, names, CASE_AS_SQL);
}

static bool denies_name(Arena *arena, const char *wide, const char *narrow)
{
    return entry_matches(wide, in_full(arena, narrow, 3), CASE_ANY);
}

static bool allows_setting(Arena *arena, const char *wide, const char *narrow)
{
    (void)arena;
    return wildcard_matches(wide, narrow, CASE_ANY);
}

static bool allows_key(Arena *arena, const char *wide, const char *narrow)
{
    (void)arena;
    bool is_prefix = equal(wide + strcspn(wide, "*?[\\"), "*");
    bool have_only_stars = !strpbrk(wide, "?[\\") && !strpbrk(narrow, "[\\");
    return equal(wide, narrow) || ((is_prefix || have_only_stars || !strpbrk(narrow, "*?[\\")) &&
                                   fnmatch(wide, narrow, 0) == 0);
}

/* A ** in the second is tried as no segment, as one, and as more than the first has. */
static bool allows_path(Arena *arena, const char *wide, const char *narrow)
{
    const size_t counts[] = {0, 1, strlen(wide)};
    for (size_t i = 0; i < COUNT(counts); i++) {
        SCOPED(buffer_free) Buffer path = {0};
        char *rest = arena_copy(arena, url_path_normal(arena, narrow));
        for (const char *segment; (segment = strsep(&rest, "/"));)
            for (size_t left = equal(segment, "**") ? counts[i] : 1; left; left--) {
                buffer_add_text(&path, "/");
                buffer_add_text(&path, equal(segment, "**") ? "*" : segment);
            }
        if (!path_pattern_names(wide, buffer_text(&path)))
            return false;
    }
    return true;
}

static bool allows_request(Arena *arena, const char *wide, const char *narrow)
{
    const char *method = strncasecmp(narrow, "HEAD ", strlen("HEAD ")) == 0
                             ? "HEAD"
                             : arena_slice(arena, narrow, strcspn(narrow, " "));
    return entry_names_method(wide, method) &&
           allows_path(arena, entry_path(wide), entry_path(narrow));
}

static bool denies_request(Arena *arena, const char *wide, const char *narrow)
{
    return allows_request(arena, in_lower_case(arena, wide), in_lower_case(arena, narrow));
}

/* One that the guard no longer sets is the tool's to choose. */
static bool fixes_header(Arena *arena, const char *wide, const char *narrow)
{
    (void)arena;
    return equal(wide, narrow);
}

typedef struct {
    Arena *arena;
    bool is_gain;
    const char *place;
    Widenings found;
} Comparison;

static void add_widening(Comparison *comparison, Widening widening)
{
    for_each(known, comparison->found)
        if (equal(known->what, widening.what))
            return;
    list_add(comparison->arena, &comparison->found, widening);
}

/* `is_narrows` says that it is a rule of the narrow side's, and else a grant of the wide one's. */
static void add_change(Comparison *comparison, const char *what, int line, bool is_narrows)
{
    const char *lead = is_narrows            ? comparison->is_gain ? "no longer: " : "now: "
                       : comparison->is_gain ? ""
                                             : "no longer ";
    add_widening(comparison, (Widening){arena_format(comparison->arena, "%s%s at %s", lead, what,
                                                     comparison->place),
                                        line, is_narrows});
}

static void add_uncovered(Comparison *comparison, const char *aspect, Texts entries, Texts by,
                          EntryTest *covers)
{
    for_each(entry, entries) {
        bool is_covered = false;
        for_each(other, by)
            is_covered = is_covered || covers(comparison->arena, other->text, entry->text);
        if (!is_covered)
            add_change(comparison, arena_format(comparison->arena, "%s %s", aspect, entry->text),
                       entry->line,
                       covers == denies_name || covers == denies_request || covers == fixes_header);
    }
}

/* For a list that allows all where it is left out. */
static void compare_allowed(Comparison *comparison, const char *noun, Texts narrow, Texts wide,
                            EntryTest *covers)
{
    Arena *arena = comparison->arena;
    if (narrow.line && !wide.line)
        add_change(comparison, arena_format(arena, "its %ss are %s", noun, listed(arena, narrow)),
                   narrow.line, true);
    else if (narrow.line)
        add_uncovered(comparison, arena_format(arena, "may use the %s", noun), wide, narrow,
                      covers);
}

/* Only an entry that spells a closed catalogue out opens it. */
static void compare_catalogues(Comparison *comparison, Texts narrow, Texts wide)
{
    for_each(entry, wide) {
        Strings names = entry_names(comparison->arena, entry->text);
        if (names.count == 2 && !strchr(entry->text, '*') && !texts_contain(narrow, entry->text) &&
            (starts_with(names.items[0], "pg_") || equal(names.items[0], "information_schema")))
            add_change(comparison,
                       arena_format(comparison->arena, "may use the table %s", entry->text),
                       entry->line, false);
    }
}

static Texts denied_columns(Arena *arena, const RequestRules *rules)
{
    Texts columns = {0};
    for_each(column, rules->deny_columns)
        list_add(arena, &columns, *column);
    for_each(table, rules->deny_tables)
        list_add(arena, &columns, (Text){arena_format(arena, "%s.*", table->text)});
    return columns;
}

static void compare_at(Comparison *comparison, Held narrow, Held wide)
{
    const RequestRules *a = &narrow.rules;
    const RequestRules *b = &wide.rules;
    if (!narrow.first || !wide.first || (wide.is_guarded && !narrow.is_guarded))
        return;
    comparison->place = (comparison->is_gain ? wide : narrow).first->text;
    if (narrow.is_guarded && !wide.is_guarded)
        return add_change(comparison, "the guard reads what it sends", narrow.first->line, true);
    compare_allowed(comparison, "table", a->allow_tables, b->allow_tables, allows_name);
    compare_catalogues(comparison, a->allow_tables, b->allow_tables);
    compare_allowed(comparison, "key", a->allow_keys, b->allow_keys, allows_key);
    add_uncovered(comparison, "it cannot use the table", a->deny_tables, b->deny_tables,
                  denies_name);
    add_uncovered(comparison, "it cannot use the column", a->deny_columns,
                  denied_columns(comparison->arena, b), denies_name);
    add_uncovered(comparison, "may call the function", b->allow_functions, a->allow_functions,
                  allows_name);
    add_uncovered(comparison, "may set", b->allow_settings, a->allow_settings, allows_setting);
    if (!narrow.is_http || !wide.is_http)
        return;
    compare_allowed(comparison, "request", a->allow_requests, b->allow_requests, allows_request);
    add_uncovered(comparison, "it cannot send", a->deny_requests, b->deny_requests, denies_request);
    add_uncovered(comparison, "may send as a read", b->read_requests, a->read_requests,
                  allows_request);
    add_uncovered(comparison, "may send GraphQL queries to", b->graphql, a->graphql, allows_path);
    add_uncovered(comparison, "the guard fixes the header", narrow.headers, wide.headers,
                  fixes_header);
}

/* A place that only one side gets to is told by its grant. */
Widenings list_widenings(Arena *arena, const Term *narrow, const Term *wide, bool is_gain)
{
    const Ways *sides[] = {narrow->detail, wide->detail};
    Comparison comparison = {arena, is_gain};
    for (size_t i = 0; i < COUNT(sides); i++)
        for_each(place, *sides[i])
            compare_at(&comparison, held_at(arena, *sides[0], place),
                       held_at(arena, *sides[1], place));
    return comparison.found;
}
