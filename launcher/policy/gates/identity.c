/* Who calls. A caller of the same user is believed. For any other, an agent's name, its roles and a
 * session are each one user's or one token's, and the environment is the sidecar's. */
#include <inttypes.h>

#include "policy/gates/checks.h"

bool gate_proof(const GateInput *input, Error *error)
{
    const Request *request = input->request;
    bool is_proved = false;
    switch (input->caller.proof) {
    case PROOF_SAME_USER:
        return true;
    case PROOF_SOCKET_PEER:
        is_proved = true;
        break;
    case PROOF_TOKEN:
        is_proved = request->token; /* which gate_token holds to the state */
        break;
    case PROOF_NONE:
        break;
    }
    if (!is_proved)
        return fail(error, REASON_POLICY_DENIED,
                    "nothing proves who calls; call as this user, through the sidecar's socket or "
                    "with a token");
    return !request->is_trial ||
           fail(error, REASON_POLICY_DENIED,
                "a trial passes over most gates, and so is for this user alone; make a call");
}

/* A token has to be alive, and makes the call one of its issuer's session. */
bool gate_token(const GateInput *input, Principal *who, Error *error)
{
    if (!input->request->token)
        return true;
    who->chain = token_by_secret(input->store, input->request->token);
    const json_t *scope = who->chain.count ? who->chain.items[0].scope : NULL;
    for (size_t i = 0; i < BOUND_NAME_COUNT; i++) {
        const char *key = NAME_KEYS[i];
        const char *bound = json_string_at(scope, key);
        const char **claimed = &who->names.all[i];
        /* An agent cannot hand on a role or a user that it did not have. */
        bool is_fixed = bound || (json_object_get(scope, TOKEN_ISSUING_CALL) &&
                                  (equal(key, "role") || equal(key, "user")));
        /* A sub-agent may have a name of its own. Its issuer's rules hold all the same. */
        if (is_fixed && *claimed && !equal(bound ?: "", *claimed) && !equal(key, "agent"))
            return fail(error, REASON_TOKEN_INVALID,
                        "the token is for another %s than `%.200s`; leave --%s out", key, *claimed,
                        key);
        *claimed = *claimed ?: bound;
    }
    return token_holds(input->arena, who->chain, store_now(input->store), error);
}

/* Whoever holds a token may use the names that its chain is bound to. */
static bool has_from_token(const Principal *who, const char *key, const char *name)
{
    for_each(token, who->chain)
        if (equal(json_text_at(token->scope, key), name))
            return true;
    return false;
}

static bool is_of(const Agent *agent, Caller caller)
{
    return caller.proof == PROOF_SOCKET_PEER && agent->uid.line && agent->uid.value == caller.uid;
}

static bool find_agent(const Manifest *manifest, Caller caller, const char **name, Error *error)
{
    size_t count = 0;
    for_each(agent, manifest->agents)
        if (is_of(agent, caller) && !count++)
            *name = agent->name.text;
    if (count == 1)
        return true;
    *name = NULL;
    return fail_at(error, REASON_POLICY_DENIED, manifest->agents.line,
                   count ? "the user %u has several agents; name one with --agent"
                         : "the user %u has no agent; have one under `agents` given that `uid`",
                   caller.uid);
}

static bool may_use(Caller caller, const Principal *who, const Agent *agent, Error *error)
{
    const char *name = agent->name.text;
    const char *role = who->names.role;
    bool is_delegated = has_from_token(who, "agent", name);
    if (!is_delegated && !equal(name, who->names.agent))
        return true;
    if (!is_delegated && caller.proof == PROOF_TOKEN)
        return fail_at(error, REASON_POLICY_DENIED, agent->line,
                       "the token is not for the agent %s; leave out --agent", name);
    if (!is_delegated && !is_of(agent, caller))
        return fail_at(error, REASON_POLICY_DENIED, agent->uid.line ?: agent->line,
                       "the user %u is not the agent %s; leave out --agent, or have that agent "
                       "given this `uid`",
                       caller.uid, name);
    return !role || agent->roles.line || has_from_token(who, "role", role) ||
           fail_at(
               error, REASON_POLICY_DENIED, agent->line,
               "the agent %s has no roles; leave out --role, or have `%.200s` added to its `roles`",
               name, role);
}

static bool may_use_names(const GateInput *input, const Principal *who, Error *error)
{
    for_each(agent, input->manifest->agents)
        if (who->names.agent && !may_use(input->caller, who, agent, error))
            return false;
    return true;
}

static bool is_in_environment(const char *own, Principal *who, Error *error)
{
    const char *claimed = who->names.environment = who->names.environment ?: own;
    return !claimed || (own ? equal(claimed, own) : has_from_token(who, "environment", claimed)) ||
           fail(error, REASON_POLICY_DENIED,
                "the sidecar is not in the environment `%.200s`; leave out --environment", claimed);
}

static bool admit_peer(const GateInput *input, Principal *who, Error *error)
{
    uid_t uid = input->caller.uid;
    if (input->manifest->agents.line)
        return (who->names.agent ||
                find_agent(input->manifest, input->caller, &who->names.agent, error)) &&
               may_use_names(input, who, error);
    return uid == input->sidecar.uid || uid == 0 || who->chain.count ||
           fail(error, REASON_POLICY_DENIED,
                "the sidecar's manifest has no `agents`, so it serves only its own user; have an "
                "agent added there with `uid: %u`",
                uid);
}

bool gate_caller(const GateInput *input, Principal *who, Error *error)
{
    const char *environment = input->sidecar.environment;
    who->names.session = who->names.session ?: input->request->default_session;
    switch (input->caller.proof) {
    case PROOF_SAME_USER:
        return true;
    case PROOF_SOCKET_PEER:
        return is_in_environment(environment, who, error) && admit_peer(input, who, error);
    case PROOF_TOKEN:
        return is_in_environment(environment, who, error) && may_use_names(input, who, error);
    case PROOF_NONE:
        break;
    }
    return gate_proof(input, error);
}

/* Whose its sessions and readings are. NULL for the same user, to whom all belong; and for one that
 * is not proved, to whom none does. A holder cannot shed its name by making a token from its own.
 */
static const char *owner_name(const GateInput *input, const Principal *who)
{
    switch (input->caller.proof) {
    case PROOF_SOCKET_PEER:
        return arena_format(input->arena, "%u", input->caller.uid);
    case PROOF_TOKEN:
        return who->chain.count ? who->chain.items[who->chain.count - 1].id : NULL;
    case PROOF_SAME_USER:
    case PROOF_NONE:
        break;
    }
    return NULL;
}

bool caller_takes_session(const GateInput *input, const Principal *who, Session *session)
{
    if (input->caller.proof == PROOF_SAME_USER || has_from_token(who, "session", session->id))
        return true;
    const char *owner = owner_name(input, who);
    bool is_known = who->session.id; /* it has passed gate_caller */
    if (owner && is_known && !json_object_size(session_notes(session, NOTE_OWNER)))
        session_note(session, NOTE_OWNER, owner, +1);
    return owner && session_has(session, NOTE_OWNER, owner);
}

/* An agent remembers what it has read whatever session it names next, and when its MCP server
 * starts again. Only a direct caller or a token's issuer can say that a session is a fresh mind. */
ReadingScope caller_as_reader(const GateInput *input, const Principal *who)
{
    const char *session = who->names.session;
    const char *issuer =
        who->chain.count ? json_string_at(who->chain.items[0].scope, TOKEN_READER) : NULL;
    if (issuer)
        return (ReadingScope){session, issuer};
    bool is_direct = input->caller.proof == PROOF_SAME_USER;
    const char *name = is_direct
                           ? arena_format(input->arena, "agent %s", who->names.agent ?: "")
                           : arena_format(input->arena, "user %s", owner_name(input, who) ?: "");
    int64_t number = digest_number(name) ^ input->store->project;
    bool is_assigned = session && (has_from_token(who, "session", session) ||
                                   (is_direct && session != input->request->default_session));
    return (ReadingScope){session, arena_format(input->arena, "reader_%015" PRIx64, number),
                          is_assigned};
}

/* A session that keeps being denied is stopped until someone has looked. */
bool gate_session(const GateInput *input, Principal *who, Error *error)
{
    const SessionRules *rules = &input->manifest->session;
    const char *id = who->names.session;
    if (!id)
        return true;
    gate_cite(input, rules->denials.line);
    who->session = session_load(input->store, id, rules->idle_expiry.value);
    if (!caller_takes_session(input, who, &who->session))
        return fail(error, REASON_POLICY_DENIED,
                    "the session `%.200s` is another user's; choose another ID", id);
    return !rules->denials.value || who->session.denials < rules->denials.value ||
           fail_at(error, REASON_CIRCUIT_OPEN, rules->denials.line,
                   "the session has reached its limit of denials in a row, %" PRIu64
                   "; stop, and ask for `reach session reset` or a new stage",
                   rules->denials.value);
}
