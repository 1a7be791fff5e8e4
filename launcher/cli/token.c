/* reach token issue, show and revoke */
#include "audit/journal/decisions.h"
#include "cli/show.h"
#include "cli/state_command.h"
#include "policy/gates/narrowing.h"

static void add_to_list(json_t *object, const char *key, const char *value)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), json_string(value));
}

static bool read_names(StateCommand *command, const char *kind, json_t *scope)
{
    Arena *arena = command->store.arena;
    Strings names = option_items(arena, command->arguments, kind);
    for_each(name, names) {
        if (!check_declared(&command->manifest, kind, *name, &command->error))
            return false;
        add_to_list(scope, arena_format(arena, "%ss", kind), *name);
    }
    return true;
}

static bool read_values(StateCommand *command, json_t *scope)
{
    Arena *arena = command->store.arena;
    Strings pairs = option_values(arena, command->arguments, "arg");
    if (pairs.count)
        json_object_set_new(scope, "arguments", json_object());
    for_each(pair, pairs) {
        char *value = arena_copy(arena, *pair);
        const char *name = strsep(&value, "=");
        if (!check_stored_text("--arg", *pair, &command->error))
            return false;
        if (!*name || !value)
            return fail(&command->error, REASON_USAGE,
                        "--arg: `%.80s` is not NAME=VALUE, such as table=orders", *pair);
        add_to_list(json_object_get(scope, "arguments"), name, value);
    }
    return true;
}

static bool read_token(StateCommand *command, Token *token, uint64_t *lifetime_ms)
{
    const Arguments *arguments = command->arguments;
    CallerNames claimed = options_names(arguments);
    token->scope = store_keep(&command->store, json_object());
    for (size_t i = 0; i < BOUND_NAME_COUNT; i++)
        json_object_update_new(token->scope, json_pack("{ss*}", NAME_KEYS[i], claimed.all[i]));
    /* With a parent, the name may be the sub-agent's own. */
    if (claimed.agent && command->manifest.agents.line && !option_value(arguments, "token") &&
        !check_declared(&command->manifest, "agent", claimed.agent, &command->error))
        return false;
    return read_names(command, "tool", token->scope) &&
           read_names(command, "source", token->scope) && read_values(command, token->scope) &&
           option_amount(arguments, "calls", UNIT_COUNT, &token->calls, &command->error) &&
           option_amount(arguments, "ttl", UNIT_MILLISECONDS, lifetime_ms, &command->error);
}

static int issue(Arena *arena, const Arguments *arguments)
{
    SCOPED(command_free) StateCommand command = {0};
    Store *store = &command.store;
    const char *parent = options_take_token(arena, arguments);
    Token token = {0};
    uint64_t lifetime_ms = 0;
    if (!load_or_complain(arguments, &command.manifest))
        return STATUS_TROUBLE;
    if (!command_open(&command, arena, arguments, STORE_WRITES_DURABLY) ||
        !read_token(&command, &token, &lifetime_ms))
        return command_fail(&command);
    Chain parents = parent ? token_by_secret(store, parent) : (Chain){0};
    if ((parent && !token_holds(arena, parents, store_now(store), &command.error)) ||
        !narrow_token(store, &token, lifetime_ms, parents, &command.error))
        return command_fail(&command);

    const char *secret = token_issue(store, &token);
    SCOPED_JSON json_t *object = token_json(arena, token_by_id(store, token.id), store_now(store));
    if (!command_commit(&command, record_decision(arguments->caller, "issue", json_incref(object))))
        return command_fail(&command);
    json_object_set_new(object, "token", json_string(secret));
    return command_report(&command, json_incref(object), "%s", secret);
}

static bool find(StateCommand *command, Arena *arena, const Arguments *arguments, StoreMode mode,
                 Chain *chain)
{
    if (!command_open(command, arena, arguments, mode))
        return false;
    *chain = token_by_id(&command->store, token_id(arena, arguments->operands.items[0]));
    return chain->count ||
           fail(
               &command->error, REASON_USAGE,
               "there is no such token in %s; give the whole token, or the ID that starts with tk_",
               command->store.location);
}

static int show(Arena *arena, const Arguments *arguments)
{
    SCOPED(command_free) StateCommand command = {0};
    Chain chain;
    if (!find(&command, arena, arguments, STORE_READS, &chain))
        return command_fail(&command);
    SCOPED_JSON json_t *object = token_json(arena, chain, store_now(&command.store));
    store_close(&command.store);
    if (option_value(arguments, "json"))
        print_json(json_incref(object));
    else
        show_fields(object);
    return json_flag_at(object, "valid") ? STATUS_FINE : STATUS_FINDINGS;
}

static int revoke_token(Arena *arena, const Arguments *arguments)
{
    SCOPED(command_free) StateCommand command = {0};
    Chain chain;
    if (!find(&command, arena, arguments, STORE_WRITES_DURABLY, &chain))
        return command_fail(&command);
    const char *id = chain.items[0].id;
    token_revoke(&command.store, id);
    json_t *details = options_decision(arena, arguments);
    json_object_set_new(details, "token_id", json_string(id));
    if (!command_commit(&command, record_decision(arguments->caller, "revoke", details)))
        return command_fail(&command);
    return command_report(&command, json_pack("{ss sb}", "token_id", id, "valid", false),
                          "%s is revoked, and so is each token made from it", id);
}

static const Option ISSUE_OPTIONS[] = {
    OPTION_MANIFEST,
    {"tool", "NAME", "only this tool; may be repeated", .repeats = true},
    {"source", "NAME", "only this data source; may be repeated", .repeats = true},
    {"arg", "NAME=VALUE", "only this value of the argument; may be repeated", .repeats = true},
    {"calls", "N", "only so many calls, with those of the tokens made from it"},
    {"ttl", "TIME", "its lifetime; 1h by default, and never past its parent's"},
    {"token", "TOKEN", "the parent, which it can only narrow", "REACH_TOKEN"},
    OPTIONS_IDENTITY,
    OPTION_JSON,
    {0},
};

const Command COMMAND_TOKEN_ISSUE = {
    "token issue",
    {"reach token issue",
     "Prints a token that lets a sub-agent do part of what its issuer may.\nThe session and the "
     "names are the issuer's, and hold for each call with the token.",
     "reach token issue --session task-17 --tool query_order --arg order_id=2026120100001 --calls "
     "5",
     ISSUE_OPTIONS},
    .run = issue,
};

const Command COMMAND_TOKEN_SHOW = {
    "token show",
    {"reach token show TOKEN|TOKEN_ID",
     "Shows a token's limits, uses and ancestors.\nThe exit status is 1 where it no longer works.",
     "reach token show tk_5be0c1d2e3f47d11", (const Option[]){OPTION_JSON, {0}}},
    1,
    show,
};

const Command COMMAND_TOKEN_REVOKE = {
    "token revoke",
    {"reach token revoke TOKEN|TOKEN_ID", "Ends a token, and each token made from it.",
     "reach token revoke tk_5be0c1d2e3f47d11",
     (const Option[]){OPTIONS_DECISION, OPTION_JSON, {0}}},
    1,
    revoke_token,
};
