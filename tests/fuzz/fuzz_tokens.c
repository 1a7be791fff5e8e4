/* A token's scope on the first line, its child's on the second, and then what a caller presents.
 * A scope is words such as `tools=a`, `arguments.table=b` and `user=c`. */
#include "policy/gates/cases.h"
#include "policy/gates/narrowing.h"
#include "support.h"

static const char MANIFEST[] = "reach: {tools: [{name: a}, {name: b}]}";

static json_t *member(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

static json_t *scope_from(Store *store, char *words)
{
    json_t *scope = store_keep(store, json_object());
    for (char *value; (value = strsep(&words, " "));) {
        if (!check_stored_text("it", value, &(Error){0}))
            continue;
        const char *key = strsep(&value, "=");
        if (value && (equal(key, "tools") || equal(key, "sources")))
            json_array_append_new(member(scope, key, json_array), json_string(value));
        else if (value && starts_with(key, "arguments.") && key[strlen("arguments.")])
            json_array_append_new(
                member(member(scope, "arguments", json_object), strchr(key, '.') + 1, json_array),
                json_string(value));
        else if (value && *value && (equal(key, "user") || equal(key, "session")))
            json_object_set_new(scope, key, json_string(value));
    }
    return scope;
}

/* NULL where it would be wider than its parent. */
static const char *issue(Store *store, const char *parent, Bytes words)
{
    Token token = {.scope = scope_from(store, words.data)};
    Error error;
    store_begin(store, STORE_WRITES);
    if (!narrow_token(store, &token, 0, parent ? token_by_secret(store, parent) : (Chain){0},
                      &error))
        return NULL;
    const char *secret = token_issue(store, &token);
    expect(store_commit(store, &error));
    return secret;
}

static Reason answer_to(Store *store, const char *token, Bytes arguments)
{
    Case call = {.request = {"a", .arguments = arguments, .token = token}, .times = 1};
    Error outcome;
    case_dry_run(&call, caller_same_user(), fixed_manifest(MANIFEST), store, (SqlReader){0},
                 &outcome);
    return outcome.reason;
}

void fuzz(Arena *arena, Bytes input)
{
    SCOPED(store_free) Store store = {arena, .is_in_memory = true, .now_ms = 1};
    const char *parent = issue(&store, NULL, take_first_line(&input));
    const char *child = issue(&store, parent, take_first_line(&input));
    Bytes arguments = take_first_line(&input);
    if (child && answer_to(&store, child, arguments) == REASON_OK)
        expect(answer_to(&store, parent, arguments) == REASON_OK);
    expect(answer_to(&store, input.data, (Bytes){0}) == REASON_TOKEN_INVALID);
    expect(answer_to(&store, token_id(arena, parent), (Bytes){0}) == REASON_TOKEN_INVALID);
}
