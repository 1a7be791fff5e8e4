#include "call/triggers.h"

#include <sys/param.h>

#include "audit/journal/archive.h"
#include "audit/journal/match.h"
#include "base/value.h"

static json_t *names_of(const Call *call)
{
    json_t *names = json_pack("{so}", "tool", json_name(call->result->tool));
    names_add_to(names, &call->admission.who.names, 0, NAME_COUNT);
    return names;
}

/* What a view removes is kept from the audit too. */
static bool has_view(const Call *call)
{
    return call->admission.tool && view_line(&call->admission.tool->output.view);
}

bool triggers_need_copy(const Call *call)
{
    if (!call->manifest.triggers.count || has_view(call) || call->request->is_trial)
        return false;
    SCOPED_JSON json_t *names = names_of(call);
    for_each(trigger, call->manifest.triggers)
        if (condition_may_hold(trigger, &call->manifest, names))
            return true;
    return false;
}

/* Where the calls cannot be counted, too much is kept and not too little. */
static bool reaches_count(Call *call, const CallRule *trigger, const json_t *facts)
{
    if (trigger->count.value == 1)
        return true;
    SCOPED_JSON json_t *meter =
        json_pack("[s s I o]", "trigger", trigger->name.text, (json_int_t)trigger->within.value,
                  condition_group(trigger, facts));
    Use use = {digest_number(value_key(&call->result->arena, meter)),
               digest_number(call->result->id.text), 1, trigger->within.value};
    store_begin(&call->store, STORE_WRITES);
    bool is_reached = meter_wait_ms(&call->store, &use, trigger->count.value - 1);
    meter_add(&call->store, &use);
    return !store_commit(&call->store, &(Error){0}) || is_reached;
}

/* A gathered stream still holds the redacted arguments. */
static void add_stream(const Call *call, json_t *whole, const char *key, const Capture *capture,
                       const Body *reply)
{
    const Buffer *text = capture->copy_limit ? &capture->copy : &reply->text;
    SCOPED(buffer_free) Buffer clean = {0};
    Scrub scrub = {&call->admission.redaction.unrecorded};
    scrub_more(&scrub, buffer_text(text), MIN(text->size, MOST_KEPT_BYTES), &clean);
    scrub_end(&scrub, &clean);
    json_object_set_new(whole, key, json_bytes(buffer_text(&clean), clean.size));
    if (capture->copy_limit ? capture->total > text->size
                            : text->size > MOST_KEPT_BYTES || call->result->reply.is_truncated ||
                                  call->result->reply.sent.has_begun)
        json_object_set_new(whole, "truncated", json_true());
}

static void keep_whole(Call *call, const json_t *arguments, Strings command, json_t *record)
{
    const Reply *reply = &call->result->reply;
    SCOPED_JSON json_t *whole = json_pack(
        "{ss sO? so sb}", "reach_id", call->result->id.text, "arguments", arguments, "command",
        json_names(command), "truncated",
        call->admission.redaction.has_unsought || (!arguments && call->request->arguments.data));
    if (!call->admission.redaction.has_unsought) {
        add_stream(call, whole, "stdout", &call->captures[0], &reply->output);
        add_stream(call, whole, "stderr", &call->captures[1], &reply->errors);
        json_object_set(whole, "requests", call->guard.values);
    }
    if (call->guard.lacks_values)
        json_object_set_new(whole, "truncated", json_true());
    Digest digest;
    Error failure;
    if (archive_call(&call->journal, call->result->id.text, whole,
                     call->manifest.sync.value != SYNC_NEVER, &digest, &failure))
        json_object_set_new(record, "kept_sha256", json_string(digest.hex));
    else
        json_object_set_new(record, "kept_error", json_name(failure.message));
}

void triggers_apply(Call *call, const json_t *arguments, Strings command, json_t *record)
{
    SCOPED_JSON json_t *facts = names_of(call);
    SCOPED_JSON json_t *matched = json_array();
    json_object_update(facts, record);
    for_each(trigger, call->manifest.triggers)
        if (condition_holds(trigger, &call->manifest, facts) && reaches_count(call, trigger, facts))
            json_array_append_new(matched, json_name(trigger->name.text));
    if (!json_array_size(matched))
        return;
    json_object_set(record, "triggers", matched);
    keep_whole(call, arguments, command, record);
}
