#include "policy/gates/binding.h"

#include "base/value.h"
#include "policy/plan/describe.h"

#define OUTLASTS_SESSION "outlasts_session"

const char *binding_digest(Arena *arena, const json_t *value)
{
    SCOPED(arena_free) Arena own = {0};
    const char *key = value_key(&own, value);
    return arena_copy(arena, digest_of(key, strlen(key)).hex);
}

Approval binding_of(Store *store, Caller caller, json_t *terms, json_t *notes,
                    const json_t *unshown)
{
    SCOPED_JSON json_t *all = json_pack("[O O?]", terms, unshown);
    const char *binding = binding_digest(store->arena, all);
    json_object_update_new(terms, notes);
    SCOPED_JSON json_t *who = caller_json(caller);
    json_object_set(terms, "uid", json_object_get(who, "uid"));
    return (Approval){.binding = binding, .request = store_keep(store, terms)};
}

static json_t *reasons_of(const Admission *admission)
{
    json_t *reasons = json_array();
    for_each(consent, admission->consent.reasons)
        json_array_append_new(
            reasons,
            json_name(arena_format(
                admission->input.arena, "%s (%s)", consent->text,
                manifest_rule(admission->input.arena, admission->input.manifest, consent->line))));
    return reasons;
}

/* Nobody chose such a session, and it is gone once the client starts its server again. */
static bool is_in_default_session(const Admission *admission)
{
    const char *session = admission->who.names.session;
    return session && session == admission->input.request->default_session;
}

Approval binding_of_call(const Admission *admission)
{
    const Request *request = admission->input.request;
    Caller caller = admission->input.caller;
    const Plan *plan = admission->plan;
    json_t *terms = json_pack("{ss ss sO so so}", "kind", "call", "tool",
                              admission->tool->name.text, "arguments", admission->arguments.exact,
                              "command", json_names(plan ? plan->argv : request->command),
                              "manifest", json_name(admission->input.manifest->file));
    json_t *notes =
        json_pack("{so sI ss}", "why", reasons_of(admission), "risk",
                  (json_int_t)admission->consent.risk, "reach_id", admission->input.reach_id);
    json_object_update_new(/* bound as they are, and then replaced */
                           notes, json_pack("{sO* so}", "arguments",
                                            admission->redaction.shown_arguments, "command",
                                            json_names(admission_shown_command(admission, plan))));
    if (admission->history.needs_approval)
        json_object_set_new(notes, "reader", json_string(admission->history.reader.id));
    names_add_to(terms, &admission->who.names, 0, BOUND_NAME_COUNT);
    names_add_to(notes, &admission->who.names, BOUND_NAME_COUNT, NAME_COUNT);
    bool outlasts_session = is_in_default_session(admission);
    if (outlasts_session) {
        json_object_set(notes, "session", json_object_get(terms, "session"));
        json_object_del(terms, "session");
        json_object_set_new(terms, OUTLASTS_SESSION, json_true());
    }
    if (caller.proof == PROOF_SOCKET_PEER || (outlasts_session && caller.proof == PROOF_SAME_USER))
        json_object_set_new(terms, "uid", json_integer(caller.uid));
    if (admission->who.chain.count)
        json_object_set_new(terms, "token_chain", chain_ids(admission->who.chain));
    if (plan)
        json_object_set_new(terms, "plan",
                            plan_approval_terms(plan, admission->input.manifest, admission->tool));
    SCOPED_JSON json_t *files = plan ? plan_named_files(plan) : NULL;
    if (json_object_size(files)) {
        json_object_set(terms, "files", files);
        json_object_set_new(notes, "files", scrub_json(&admission->redaction.unrecorded, files));
    }
    SCOPED_JSON json_t *unshown = plan ? plan_approval_fingerprint(plan, admission->tool) : NULL;
    return binding_of(admission->input.store, caller, terms, notes, unshown);
}

static bool share_member(const json_t *a, const json_t *b, const char *key)
{
    const json_t *of_a = json_object_get(a, key);
    const json_t *of_b = json_object_get(b, key);
    return (!of_a && !of_b) || json_equal(of_a, of_b);
}

const char *binding_difference(const Approval *a, const Approval *b)
{
    static const char *const TERMS[][2] = {
        {"kind", "purpose"},
        {"tool", "tool"},
        {"arguments", "set of arguments"},
        {"command", "command"},
        {"session", "session"},
        {"agent", "agent"},
        {"user", "user"},
        {"role", "role"},
        {"environment", "environment"},
        {"token_chain", "token"},
        {"manifest", "manifest"},
        {"plan", "plan"},
        {"uid", "real user"},
        {"files", "content of a file that it names"},
    };
    for (size_t i = 0; i < COUNT(TERMS); i++) {
        if (equal(TERMS[i][0], "session") && json_flag_at(a->request, OUTLASTS_SESSION) &&
            json_flag_at(b->request, OUTLASTS_SESSION))
            continue;
        if (!share_member(a->request, b->request, TERMS[i][0]))
            return TERMS[i][1];
    }
    return "version of its program, or value of a variable or redacted argument";
}

bool binding_is_callers(const Admission *admission, const Approval *approval)
{
    const json_t *request = approval->request;
    SCOPED_JSON json_t *own = caller_json(admission->input.caller);
    names_add_to(own, &admission->who.names, 0, BOUND_NAME_COUNT);
    if (json_flag_at(request, OUTLASTS_SESSION) && is_in_default_session(admission))
        json_object_set(own, "session", json_object_get(request, "session"));
    if (admission->who.chain.count && !approval_is_extension(approval))
        json_object_set_new(own, "token_chain", chain_ids(admission->who.chain));
    for (size_t i = 0; i < BOUND_NAME_COUNT; i++)
        if (!share_member(own, request, NAME_KEYS[i]))
            return false;
    return share_member(own, request, "uid") && share_member(own, request, "token_chain");
}
