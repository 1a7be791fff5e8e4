#include "policy/gates/progress.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/value.h"
#include "policy/gates/checks.h"
#include "state/readings.h"

static Texts unmet_in(Arena *arena, const Stage *stage, const Session *session)
{
    Texts unmet = {0};
    for_each(tool, stage->required_tools)
        if (!session_has(session, NOTE_SUCCESSES, tool->text))
            list_add(arena, &unmet, *tool);
    return unmet;
}

static json_t *noted_names(const Session *session, NoteKind kind)
{
    json_t *names = json_array();
    const char *name;
    json_t *count;
    json_object_foreach(session_notes(session, kind), name, count)
        json_array_append_new(names, json_string(name));
    return names;
}

static json_t *number_of(uint64_t amount, uint64_t unit)
{
    return amount % unit ? json_real((double)amount / (double)unit)
                         : json_integer((json_int_t)(amount / unit));
}

static json_t *allowance_json(uint64_t used, Amount limit, uint64_t unit)
{
    return json_pack("{so so so}", "used", number_of(used, unit), "limit",
                     limit.value ? number_of(limit.value, unit) : json_null(), "left",
                     limit.value ? number_of(limit.value - MIN(used, limit.value), unit)
                                 : json_null());
}

static void add_stage(json_t *object, Store *store, const Manifest *manifest,
                      const Session *session)
{
    const Stage *stage = stage_of(manifest, session);
    Texts unmet = stage ? unmet_in(store->arena, stage, session) : (Texts){0};
    Strings tools = {0};
    for_each(tool, manifest->tools) {
        SCOPED(arena_free) Arena arena = {0};
        Error ignored;
        if (gate_stage(&(GateInput){&arena, manifest}, tool, session, &(CallScope){0}, &ignored))
            list_add(store->arena, &tools, tool->name.text);
    }
    json_object_update_new(object, json_pack("{ss? so so}", "stage",
                                             stage ? stage->name.text : session->stage,
                                             "stage_tools", json_names(tools), "still_requires",
                                             json_names(texts_strings(store->arena, unmet))));
}

json_t *progress_json(Store *store, const Manifest *manifest, const Session *session)
{
    const SessionRules *rules = &manifest->session;
    bool is_active = session->is_stored;
    json_t *object =
        json_pack("{ss sb ss? ss?}", "session", session->id, "active", is_active, "began",
                  is_active ? timestamp_of(session->began_ms).text : NULL, "expires",
                  is_active ? timestamp_of(session->expires_ms).text : NULL);
    add_stage(object, store, manifest, session);
    json_t *called = session_notes(session, NOTE_TOOLS);
    json_object_update_new(
        object, json_pack("{so so so sb so so so so so}", "calls",
                          allowance_json(session->calls, rules->calls, 1), "cost",
                          allowance_json(session->cost, rules->cost, 1000), "denials_in_a_row",
                          allowance_json(session->denials, rules->denials, 1), "circuit_open",
                          rules->denials.value && session->denials >= rules->denials.value, "tools",
                          called ? json_incref(called) : json_object(), "sources",
                          noted_names(session, NOTE_SOURCES), "granted_tools",
                          noted_names(session, NOTE_GRANTED_TOOLS), "granted_sources",
                          noted_names(session, NOTE_GRANTED_SOURCES), "pending_approvals",
                          json_names(approvals_pending_in(store, session->id))));
    json_object_set_new(object, "agent_grants", noted_names(session, NOTE_AGENT_GRANTS));
    json_object_update_new(
        object,
        json_pack(
            "{so so so so}", "rows", allowance_json(session->rows, rules->rows, 1), "bytes",
            allowance_json(session->bytes, rules->bytes, 1), "sensitive_tools",
            json_names(readings_of(store, (ReadingScope){session->id}, READING_SENSITIVE_TOOL, 0)),
            "untrusted_sources",
            json_names(
                readings_of(store, (ReadingScope){session->id}, READING_UNTRUSTED_SOURCE, 0))));
    return object;
}

static const char *add_sentence(Arena *arena, const char *text, const char *label,
                                const json_t *value)
{
    const char *shown = value_listed(arena, value, ", ");
    return *shown ? arena_join(arena, text, " ", arena_format(arena, "%s: %s.", label, shown))
                  : text;
}

const char *progress_summary(Arena *arena, const json_t *progress)
{
    static const char *const LABELS[][3] = {
        {"Stage", "stage"},
        {"Tools of this stage", "stage_tools"},
        {"Must succeed before the next", "still_requires"},
        {"Calls left", "calls", "left"},
        {"Cost left", "cost", "left"},
        {"Rows left", "rows", "left"},
        {"Bytes left", "bytes", "left"},
        {"Side effects need approval, after", "untrusted_sources"},
        {"Called so far", "tools"},
        {"Sources used", "sources"},
        {"Sources granted", "granted_sources"},
        {"Waiting for approval", "pending_approvals"},
    };
    if (json_flag_at(progress, "circuit_open"))
        return "Too many calls in a row were denied. Make no more until a person resets the "
               "session.";
    const char *text = "";
    for (size_t i = 0; i < COUNT(LABELS); i++) {
        const json_t *value = json_object_get(progress, LABELS[i][1]);
        if (!equal(LABELS[i][1], "stage_tools") || json_string_at(progress, "stage"))
            text = add_sentence(arena, text, LABELS[i][0],
                                LABELS[i][2] ? json_object_get(value, LABELS[i][2]) : value);
    }
    return *text ? text : "No calls so far, and no limit on the session.";
}

bool progress_may_move(Arena *arena, const Manifest *manifest, const Session *session,
                       const Stage **goal, Error *error)
{
    const Stage *current = stage_of(manifest, session);
    const Stage *first = current ?: manifest->stages.items;
    if (!first)
        return fail(error, REASON_USAGE, "%s has no `stages`; declare them first", manifest->path);
    const Stage *target = *goal = *goal ?: current ? current + 1 : first;
    if (target == manifest->stages.items + manifest->stages.count)
        return fail_at(error, REASON_POLICY_DENIED, first->line,
                       "%s is the last stage; end the session with `reach session end`",
                       first->name.text);
    /* On the way forward: the one that it leaves, and each that it would skip. */
    for (const Stage *stage = first; stage < target; stage++) {
        Texts unmet = unmet_in(arena, stage, session);
        if (unmet.count)
            return fail_at(error, REASON_POLICY_DENIED, stage->required_tools.line,
                           "the session cannot go past the stage %s yet; first, a call of each of "
                           "these has to succeed: %s",
                           stage->name.text, texts_join(arena, unmet));
    }
    return true;
}

bool progress_move(Store *store, const Manifest *manifest, Session *session, const Stage *target,
                   Error *error)
{
    if (!progress_may_move(store->arena, manifest, session, &target, error))
        return false;
    if (target == stage_of(manifest, session))
        return true;
    session->stage = target->name.text;
    session->denials = 0;
    session_save(store, session);
    return true;
}
