/* A call runs once for one idempotency key. Its launcher holds a lock on its Reach ID, which tells
 * a call that is still running from one whose end nobody saw. */
#include "base/value.h"
#include "gate/binding.h"
#include "gate/gate.h"

static bool make_key(Admission *admission, Error *error)
{
    Arena *arena = admission->arena;
    const Tool *tool = admission->tool;
    json_t *key = store_keep(admission->store, json_pack("{ss}", "", tool->name.text));
    for_each(name, tool->idempotency_key) {
        const json_t *value = json_object_get(admission->arguments, name->text);
        if (json_is_array(value) || (json_is_string(value) && !json_string_length(value)))
            return fail_at(
                error, REASON_SCHEMA_MISMATCH, name->line,
                "the argument `%s` is the call's idempotency key; give it one value that "
                "is not empty",
                name->text);
        if (!entity_is_named(admission->arguments, *name, "is the call's idempotency key", error))
            return false;
        json_object_set_new(key, name->text, json_string(entity_of(arena, *name, value)));
    }
    const Request *request = admission->request;
    SCOPED_JSON json_t *call =
        json_pack("[O o s?]", admission->arguments, json_names(request->command),
                  request->identity.environment);
    admission->repeat =
        (Repeat){binding_digest(arena, key), binding_digest(arena, call), admission->reach_id,
                 tool->name.text, .ttl_ms = tool->idempotency_ttl.value};
    return true;
}

static bool answer_repeat(Admission *admission, Error *error)
{
    const Repeat *earlier = &admission->earlier;
    const Texts *names = &admission->tool->idempotency_key;
    const char *key = texts_join(admission->arena, *names);
    bool is_open = earlier->state == REPEAT_BEGUN;
    if (is_open && !lock_is_free(&admission->locks, admission->store, earlier->reach_id))
        return fail_at(error, REASON_ENTITY_LOCKED, names->line,
                       "the call %s is still running with this `%s`; let it end, and repeat the "
                       "call to get its result",
                       earlier->reach_id, key);
    if (!equal(earlier->binding, admission->repeat.binding))
        return fail_at(error, REASON_IDEMPOTENCY_CONFLICT, names->line,
                       "the call %s has used this `%s` with other arguments, or another command or "
                       "environment; "
                       "repeat that call exactly, or give a new action a new key",
                       earlier->reach_id, key);
    if (is_open)
        return fail_at(error, REASON_OUTCOME_UNKNOWN, names->line,
                       "the call %s began with this `%s` and was cut off, so it may have taken "
                       "effect; have a person find out, and run `reach settle %s --outcome "
                       "succeeded` or `--outcome failed`",
                       earlier->reach_id, key, earlier->reach_id);
    admission->answered = REPLAYED;
    return true;
}

bool gate_repeat(Admission *admission, Error *error)
{
    if (!admission->tool->idempotency_key.count)
        return true;
    admission_cite(admission, admission->tool->idempotency_key.line);
    if (!make_key(admission, error))
        return false;
    admission->earlier = repeat_by_key(admission->store, admission->repeat.key);
    if (admission->earlier.key)
        return answer_repeat(admission, error);
    lock_take(&admission->locks, admission->store, admission->reach_id);
    return true;
}
