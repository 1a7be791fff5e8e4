/* A call runs once for one idempotency key. Its launcher holds a lock on its Reach ID, which tells
 * a call that is still running from one whose end nobody saw. */
#include <inttypes.h>

#include "policy/gates/binding.h"
#include "policy/gates/checks.h"
#include "policy/manifest/values.h"
#include "state/locks.h"

static bool make_key(const Admission *admission, Repeat *own, Error *error)
{
    const GateInput *input = &admission->input;
    Arena *arena = input->arena;
    const Tool *tool = admission->tool;
    json_t *key = store_keep(input->store, json_pack("{ss}", "", tool->name.text));
    for_each(name, tool->repeats.idempotency_key) {
        const json_t *value = json_object_get(admission->arguments.exact, name->text);
        if (json_is_array(value) || (json_is_string(value) && !json_string_length(value)))
            return fail_at(
                error, REASON_SCHEMA_MISMATCH, name->line,
                "the argument `%s` is the call's idempotency key; give it one value that "
                "is not empty",
                name->text);
        if (!entity_is_named(admission->arguments.complete, *name, "is the call's idempotency key",
                             error))
            return false;
        json_object_set_new(key, name->text, json_string(entity_of(arena, *name, value)));
    }
    SCOPED_JSON json_t *call =
        json_pack("[O o s?]", admission->arguments.given, json_names(input->request->command),
                  admission->who.names.environment);
    *own = (Repeat){binding_digest(arena, key),
                    binding_digest(arena, call),
                    input->reach_id,
                    tool->name.text,
                    .ttl_ms = tool->repeats.idempotency_ttl.value,
                    .project = input->store->project,
                    .manifest = input->manifest->project.text ? NULL : input->manifest->home};
    return true;
}

static bool is_running(Store *store, const Repeat *repeat)
{
    return repeat->state <= REPEAT_BEGUN && !lock_is_free(store, repeat->reach_id);
}

const char *repeat_folder(const Admission *admission)
{
    const SandboxSettings *sandbox = &admission->tool->sandbox;
    const Texts grants[] = {sandbox->read, sandbox->write};
    const char *cwd = admission->plan ? admission->plan->cwd : NULL;
    for (size_t i = 0; cwd && i < COUNT(grants); i++)
        for_each(grant, grants[i])
            if (after_variable(grant->text, "$CWD"))
                return arena_copy(admission->input.arena, digest_of(cwd, strlen(cwd)).hex);
    return NULL;
}

static bool refuse_unknown(const Admission *admission, const char *key, Error *error)
{
    const Repeat *earlier = &admission->repeats.earlier;
    uint64_t status = json_count_at(earlier->kept.facts, "exit_status");
    return fail_at(error, REASON_OUTCOME_UNKNOWN, admission->tool->repeats.idempotency_key.line,
                   "the call %s began with this `%s` and %s, so it may have taken "
                   "effect; have a person find out, and run `reach settle %s --outcome "
                   "succeeded` or `--outcome failed`%s",
                   earlier->reach_id, key,
                   status
                       ? arena_format(admission->input.arena, "failed with status %" PRIu64, status)
                       : "was cut off",
                   earlier->reach_id,
                   status ? ". If that status always means that nothing happened, list it under "
                            "`no_effect_on_exit`"
                          : "");
}

static bool may_replay(const Admission *admission, Error *error)
{
    const Repeat *earlier = &admission->repeats.earlier;
    const Texts *names = &admission->tool->repeats.idempotency_key;
    const char *key = texts_join(admission->input.arena, *names);
    const char *folder = json_string_at(earlier->kept.facts, "folder");
    if (earlier->state == REPEAT_RESERVED || is_running(admission->input.store, earlier))
        return fail_at(error, REASON_ENTITY_LOCKED, names->line,
                       "the call %s is still running with this `%s`; let it end, and repeat the "
                       "call to get its result",
                       earlier->reach_id, key);
    if (earlier->state == REPEAT_BEGUN)
        return refuse_unknown(admission, key, error);
    if (!equal(earlier->binding, admission->repeats.own.binding) ||
        (folder && !equal(folder, repeat_folder(admission) ?: folder)))
        return fail_at(
            error, REASON_IDEMPOTENCY_CONFLICT, names->line,
            "the call %s has used this `%s` with other arguments, or another command, "
            "environment or $CWD; repeat that call exactly, or give a new action a new key",
            earlier->reach_id, key);
    return true;
}

/* Running the tool could repeat its effect, and a replay could be of somebody else's. */
static bool check_not_moved(const Admission *admission, Error *error)
{
    Strings holders = repeat_holders(admission->input.store, admission->repeats.own.key);
    for_each(path, holders)
        if (access(*path, F_OK) < 0 && errno != EACCES)
            return fail_at(error, REASON_IDEMPOTENCY_CONFLICT,
                           admission->tool->repeats.idempotency_key.line,
                           "the manifest %s, which is gone, has used this key. If this is that "
                           "manifest, moved, give it `project: %s`; if not, give it a `project` "
                           "of another name",
                           *path, *path);
    return true;
}

bool gate_repeat(const Admission *admission, Repeats *repeats, Error *error)
{
    const GateInput *input = &admission->input;
    if (!admission->tool->repeats.idempotency_key.count)
        return true;
    gate_cite(input, admission->tool->repeats.idempotency_key.line);
    if (!make_key(admission, &repeats->own, error))
        return false;
    Repeat found =
        repeat_by_key(input->store, repeats->own.key, digest_number(input->manifest->home));
    bool is_abandoned = found.state == REPEAT_RESERVED && !is_running(input->store, &found);
    *(is_abandoned ? &repeats->abandoned : &repeats->earlier) = found;
    if (repeats->earlier.key) {
        repeats->answered = may_replay(admission, error) ? REPLAYED : NULL;
        return repeats->answered;
    }
    lock_take(input->store, input->reach_id);
    return !repeats->own.manifest || check_not_moved(admission, error);
}
