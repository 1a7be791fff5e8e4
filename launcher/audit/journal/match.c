#include "audit/journal/match.h"

#include <fnmatch.h>

#include "audit/journal/events.h"
#include "audit/journal/request_match.h"
#include "base/path.h"
#include "base/value.h"
#include "policy/manifest/words.h"
#include "policy/plan/pattern.h"
#include "policy/plan/request_target.h"

static bool is_outcome(CallField field)
{
    return field == FIELD_STATUS || field == FIELD_REASON;
}

bool call_has_failed(const json_t *call)
{
    return equal(json_text_at(call, "status"), "allowed") && json_count_at(call, "exit_code");
}

static bool has_field(const CallRule *condition, CallField field, const json_t *call)
{
    Texts texts = condition->fields[field];
    if (!texts.count || (field == FIELD_STATUS && call_has_failed(call) &&
                         texts_contain_caseless(texts, STATUS_FAILED)))
        return true;
    SCOPED(arena_free) Arena arena = {0};
    const char *text = name_from_json(&arena, json_text_at(call, FIELD_WORDS[field].word));
    return (is_outcome(field) ? texts_contain_caseless : texts_contain)(texts, text);
}

bool condition_may_hold(const CallRule *condition, const Manifest *manifest, const json_t *call)
{
    for (CallField field = 0; field < FIELD_COUNT; field++)
        if (!is_outcome(field) && !has_field(condition, field, call))
            return false;
    const Tool *tool =
        condition->groups.count ? manifest_tool(manifest, json_text_at(call, "tool")) : NULL;
    if (tool)
        for_each(group, tool->groups)
            if (texts_contain(condition->groups, group->text))
                return true;
    return !condition->groups.count;
}

typedef bool PathTest(const Pattern *pattern, const char *path);

/* A target is resolved, and the pattern may go through a symlink, or have done so at the time. */
static bool test_path(Arena *arena, PathTest *test, const char *text, const Manifest *manifest,
                      const char *path)
{
    bool is_anchored = starts_with(text, "./") || starts_with(text, "../") || equal(text, ".") ||
                       *text == '/' || starts_with(text, "~/") || starts_with(text, "**/");
    Pattern pattern = pattern_parse(arena, is_anchored ? text : arena_format(arena, "**/%s", text));
    if (pattern.root && *pattern.root == '~')
        pattern.root = arena_format(arena, "%s%s", home_folder() ?: "/~", pattern.root + 1);
    bool passes_as_typed = test(&pattern, path);
    if (passes_as_typed || !pattern.root)
        return passes_as_typed;
    const char *root = manifest ? path_join(arena, manifest->folder, pattern.root)
                                : path_absolute(arena, pattern.root);
    pattern.root = path_resolve(arena, root).path;
    return test(&pattern, path);
}

/* A refused look-up or connection has only a host, and so the URL of a whole server stands for
 * that. */
static const char *as_host(Arena *arena, const char *text, const json_t *event)
{
    RequestTarget url;
    return equal(json_text_at(event, "operation"), "connect") &&
                   request_target_parse(arena, text, &url) && url.scheme == SCHEME_HTTP &&
                   !url.method && !url.name[strspn(url.name, "/*")]
               ? strstr(url.server, "//") + 2
               : text;
}

/* An IPv6 address has brackets, which are no wildcard here. */
static bool name_matches(Arena *arena, const char *text, const char *name)
{
    const char *glob = "";
    for (const char *at = text; *at; at++)
        glob = arena_format(arena, "%s%s%c", glob, *at == '*' ? "" : "\\", *at);
    return fnmatch(glob, name, FNM_CASEFOLD) == 0 ||
           fnmatch(arena_format(arena, "%s:*", glob), name, FNM_CASEFOLD) == 0 ||
           fnmatch(arena_format(arena, "\\[%s]:*", glob), name, 0) == 0;
}

static bool is_target(const CallRule *condition, const Manifest *manifest, const json_t *event,
                      const json_t *recorded)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *target = name_from_json(&arena, json_string_value(recorded) ?: "");
    for_each(text, condition->targets)
        if (equal(text->text, json_text_at(event, "syscall")) ||
            (*target == '/' ? test_path(&arena, pattern_matches, text->text, manifest, target)
             : request_target_scheme(target)
                 ? request_target_matches(text->text, target)
                 : name_matches(&arena, as_host(&arena, text->text, event), target)))
            return true;
    return false;
}

static Hit hit_among(const CallRule *condition, const Manifest *manifest, const json_t *events)
{
    size_t index;
    const json_t *event, *target;
    json_array_foreach(events, index, event) {
        const json_t *targets =
            json_object_get(event, "targets") ?: json_object_get(event, "target");
        for (size_t i = 0; targets && (target = value_item(targets, i)); i++)
            if (is_target(condition, manifest, event, target))
                /* Only of the first is it known whether a request changes it. */
                return (Hit){i && equal(json_text_at(event, "operation"), "write")
                                 ? "use"
                                 : json_text_at(event, "operation"),
                             target};
    }
    return (Hit){0};
}

Hit condition_hit(const CallRule *condition, const Manifest *manifest, const json_t *call)
{
    Hit hit = {0};
    for (EventKind kind = 0; kind <= EVENT_KINDS && condition->targets.count && !hit.target; kind++)
        hit = hit_among(condition, manifest,
                        json_object_get(call, kind < EVENT_KINDS ? EVENT_LISTS[kind] : "requests"));
    size_t index;
    const json_t *table;
    json_array_foreach(json_object_get(call, "sql_tables"), index, table)
        for_each(text, condition->targets)
            if (!hit.target && sql_table_matches(text->text, json_string_value(table) ?: ""))
                hit = (Hit){"name", table};
    return hit;
}

static bool could_match_within(const Pattern *pattern, const char *path)
{
    return pattern_matches(pattern, path) || pattern_overlaps(pattern, path);
}

/* A tool can cause drops, so a dropped event counts for each target that it may have had. */
static bool may_have_dropped(const CallRule *condition, const Manifest *manifest,
                             const json_t *call)
{
    SCOPED(arena_free) Arena arena = {0};
    uint64_t elsewhere = 0;
    size_t index;
    const json_t *group;
    json_array_foreach(json_object_get(call, "dropped"), index, group) {
        const char *within = name_from_json(&arena, json_text_at(group, "within"));
        bool could_match = !*within;
        for_each(text, condition->targets)
            could_match =
                could_match || test_path(&arena, could_match_within, text->text, manifest, within);
        elsewhere += could_match ? 0 : json_count_at(group, "count");
    }
    for_each(text, condition->targets)
        if (json_count_at(call, "requests_unlisted") && pattern_may_name_request(text->text))
            return true;
    return json_count_at(call, "events_dropped") > elsewhere;
}

bool condition_holds(const CallRule *condition, const Manifest *manifest, const json_t *call)
{
    uint64_t most_ms = condition->latency_above.value;
    return has_field(condition, FIELD_STATUS, call) && has_field(condition, FIELD_REASON, call) &&
           condition_may_hold(condition, manifest, call) &&
           (!most_ms || json_number_value(json_object_get(call, "latency_ms")) > (double)most_ms) &&
           (!condition->targets.count || may_have_dropped(condition, manifest, call) ||
            condition_hit(condition, manifest, call).target);
}

json_t *condition_group(const CallRule *condition, const json_t *call)
{
    json_t *group = json_object();
    for_each(field, condition->by) {
        const char *key = FIELD_WORDS[field->value].word;
        json_object_set(group, key, json_object_get(call, key) ?: json_null());
        if (field->value == FIELD_STATUS && call_has_failed(call))
            json_object_set_new(group, key, json_string(STATUS_FAILED));
    }
    return group;
}
