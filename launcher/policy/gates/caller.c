/* Through the sidecar, an agent's name, its roles and a session are each one user's, and the
 * environment is the sidecar's. */
#include "policy/gates/gate.h"

bool caller_has_from_token(const Admission *admission, const char *key, const char *name)
{
    for_each(token, admission->chain)
        if (equal(json_text_at(token->scope, key), name))
            return true;
    return false;
}

static bool is_of(const Agent *agent, uid_t uid)
{
    return agent->uid.line && agent->uid.value == uid;
}

static bool find_agent(const Manifest *manifest, uid_t uid, const char **name, Error *error)
{
    size_t count = 0;
    for_each(agent, manifest->agents)
        if (is_of(agent, uid) && !count++)
            *name = agent->name.text;
    if (count == 1)
        return true;
    *name = NULL;
    return fail_at(error, REASON_POLICY_DENIED, manifest->agents.line,
                   count ? "the user %u has several agents; name one with --agent"
                         : "the user %u has no agent; have one under `agents` given that `uid`",
                   uid);
}

static bool may_use(const Admission *admission, const Agent *agent, Error *error)
{
    const Identity *who = &admission->request->identity;
    const char *name = agent->name.text;
    uid_t uid = admission->request->peer->uid;
    bool is_delegated = caller_has_from_token(admission, "agent", name);
    if (!is_delegated && !equal(name, who->agent))
        return true;
    if (!is_delegated && !is_of(agent, uid))
        return fail_at(error, REASON_POLICY_DENIED, agent->uid.line ?: agent->line,
                       "the user %u is not the agent %s; leave out --agent, or have that agent "
                       "given this `uid`",
                       uid, name);
    return !who->role || agent->roles.line || caller_has_from_token(admission, "role", who->role) ||
           fail_at(
               error, REASON_POLICY_DENIED, agent->line,
               "the agent %s has no roles; leave out --role, or have `%.200s` added to its `roles`",
               name, who->role);
}

static bool is_in_environment(const Admission *admission, Identity *who, Error *error)
{
    const char *own = admission->request->peer->environment;
    who->environment = who->environment ?: own;
    if (!who->environment ||
        (own ? equal(who->environment, own)
             : caller_has_from_token(admission, "environment", who->environment)))
        return true;
    return fail(error, REASON_POLICY_DENIED,
                "the sidecar is not in the environment `%.200s`; leave out --environment",
                who->environment);
}

bool gate_caller(Admission *admission, Error *error)
{
    const Manifest *manifest = admission->manifest;
    Request *request = admission->request;
    Identity *who = &request->identity;
    who->session = who->session ?: request->default_session;
    if (request->peer && !is_in_environment(admission, who, error))
        return false;
    if (!request->peer)
        return true;
    if (!manifest->agents.line)
        return request->peer->uid == getuid() || request->peer->uid == 0 ||
               admission->chain.count ||
               fail(error, REASON_POLICY_DENIED,
                    "the sidecar's manifest has no `agents`, so it serves only its own user; have "
                    "an agent added there with `uid: %u`",
                    request->peer->uid);
    if (!who->agent && !find_agent(manifest, request->peer->uid, &who->agent, error))
        return false;
    for_each(agent, manifest->agents)
        if (!may_use(admission, agent, error))
            return false;
    return true;
}

bool caller_takes_session(const Admission *admission, Session *session)
{
    const Visitor *peer = admission->request->peer;
    if (!peer || caller_has_from_token(admission, "session", session->id))
        return true;
    const char *uid = arena_format(admission->arena, "%u", peer->uid);
    bool is_known = admission->session.id; /* it has passed this gate */
    if (is_known && !json_object_size(session_notes(session, NOTE_OWNER)))
        session_note(session, NOTE_OWNER, uid, +1);
    return session_has(session, NOTE_OWNER, uid);
}
