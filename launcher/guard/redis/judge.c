#include "guard/redis/judge.h"

#include <fnmatch.h>

typedef struct {
    Arena *arena;
    const RedisScope *scope;
    const RedisCommand *command;
} Case;

static const Refusal ALLOWED;

static Operation operation_of(const RedisCommand *command)
{
    return command->level == LEVEL_READ ? OPERATION_READ : OPERATION_WRITE;
}

static Refusal refuse_command(const Case *at, const char *why, const char *hint, int line)
{
    const char *title = at->command->title;
    return (Refusal){operation_of(at->command),
                     key_target(at->arena, at->scope->place, word_of(title)),
                     arena_format(at->arena, "%s %s", title, why), hint, line};
}

static Refusal refuse_level(const Case *at)
{
    const RedisCommand *command = at->command;
    bool needs_admin = command->level == LEVEL_ADMIN;
    const char *why = arena_format(at->arena, "%s, and this tool may only send commands that %s",
                                   needs_admin ? "is for scripts or administration" : "writes",
                                   at->scope->level == LEVEL_READ ? "read" : "read or write keys");
    const char *hint = arena_format(
        at->arena, "to allow %s, give the tool `permission_level: %s` and a side effect",
        command->title, needs_admin ? "admin" : "write");
    Refusal refusal = refuse_command(at, why, hint, 0);
    if (!needs_admin && command->uses)
        refusal.target = command_targets(at->arena, command, at->scope->place).items[0];
    return refusal;
}

static Refusal refuse_other_databases(const Case *at)
{
    const RedisScope *scope = at->scope;
    return refuse_command(
        at,
        arena_format(at->arena,
                     "would reach other databases, and this tool may use only number %lld",
                     (long long)scope->database),
        arena_format(at->arena, "to allow every database, take its number off the endpoint of %s",
                     scope->owner),
        scope->database_line);
}

static const char *allowed_keys(const Case *at)
{
    const char *list = "";
    for_each(pattern, at->scope->rules.allow_keys)
        list = arena_join(at->arena, list, ", ", pattern->text);
    return *list ? arena_format(at->arena, "this tool may use only the keys %s", list)
                 : "this tool may use no key";
}

static Refusal refuse_other_keys(const Case *at)
{
    return refuse_command(
        at, arena_format(at->arena, "could reach any key, and %s", allowed_keys(at)),
        arena_format(at->arena,
                     "Reach cannot hold this use of %s to a list of keys; use commands that name "
                     "their keys, or a data source without `allow_keys`",
                     at->command->title),
        at->scope->rules.allow_keys.line);
}

static Refusal refuse_key(const Case *at, Bytes key, KeyUse use)
{
    bool writes = use == USE_WRITE && at->command->level != LEVEL_READ;
    return (Refusal){
        writes ? OPERATION_WRITE : OPERATION_READ, key_target(at->arena, at->scope->place, key),
        arena_format(at->arena, "%s '%.200s' is not allowed; %s",
                     use == USE_PATTERN ? "the pattern" : "the key", key.data, allowed_keys(at)),
        arena_format(at->arena, "add a pattern that matches it to `allow_keys` of %s",
                     at->scope->owner),
        at->scope->rules.allow_keys.line};
}

/* Whether a key with this start and end is allowed, whatever comes between; a NULL end may be any.
 * That is so if a star of an entry can stand for the middle. One that may be escaped or in brackets
 * is passed over. */
static bool allows_around(const Case *at, const char *start, const char *end)
{
    SCOPED(arena_free) Arena arena = {0};
    for_each(entry, at->scope->rules.allow_keys)
        for (const char *star = entry->text; (star = strchr(star, '*')); star++)
            if ((star == entry->text || star[-1] != '\\') && !strchr(star, ']') &&
                fnmatch(arena_slice(&arena, entry->text, (size_t)(star - entry->text) + 1), start,
                        0) == 0 &&
                (end ? fnmatch(star, end, 0) == 0 : !star[1]))
                return true;
    return false;
}

/* SORT puts an element in the place of the first star. An arrow after that leads to a field. */
static bool allows_sort_pattern(const Case *at, Bytes pattern)
{
    SCOPED(arena_free) Arena arena = {0};
    char *end = arena_copy(&arena, pattern.data);
    const char *start = strsep(&end, "*");
    char *arrow = strstr(end, "->");
    if (arrow && arrow[2])
        *arrow = '\0';
    return strlen(pattern.data) == pattern.size && allows_around(at, start, end);
}

static Refusal judge_keys(const Case *at)
{
    const RedisCommand *command = at->command;
    if (command->hides_keys)
        return refuse_other_keys(at);
    for (size_t i = 1; command->uses && i < command->words.count; i++) {
        Bytes word = command->words.items[i];
        KeyUse use = command->uses[i];
        if (use == USE_PATTERN ? !allows_sort_pattern(at, word)
                               : use && !rules_allow_key(&at->scope->rules, word.data, word.size))
            return refuse_key(at, word, use);
    }
    return ALLOWED;
}

/* The server tells of each change to a key on channels such as __keyspace@0__:KEY, and on
 * __keyevent@0__:EVENT it names the key. */
static bool may_carry_events(const char *start, bool is_open)
{
    static const char *const STARTS[] = {"__keyspace@", "__keyevent@", "__subkey"};
    for (size_t i = 0; i < COUNT(STARTS); i++)
        if (starts_with(start, STARTS[i]) || (is_open && starts_with(STARTS[i], start)))
            return true;
    return false;
}

static Refusal judge_channel(const Case *at, Bytes channel)
{
    const RedisScope *scope = at->scope;
    bool is_pattern = at->command->known->subscription == SUBSCRIPTION_PATTERN;
    size_t fixed = is_pattern ? strcspn(channel.data, "*?[\\") : channel.size;
    bool is_open = fixed < channel.size;
    const char *start = arena_slice(at->arena, channel.data, fixed);
    if (!may_carry_events(start, is_open))
        return ALLOWED;
    const char *own = arena_format(at->arena, "@%lld__:", (long long)scope->database);
    const char *place = strchrnul(start, '@');
    if (scope->database_line && !starts_with(place, own))
        return refuse_other_databases(at);
    if (!scope->rules.allow_keys.line)
        return ALLOWED;
    const char *key = starts_with(start, "__keyspace@") ? strchr(start, ':') : NULL;
    return key && (is_open
                       ? allows_around(at, key + 1, NULL)
                       : rules_allow_key(&scope->rules, key + 1, fixed - (size_t)(key + 1 - start)))
               ? ALLOWED
               : refuse_other_keys(at);
}

static bool leaves_database(const Case *at)
{
    Words words = at->command->words;
    int64_t number = 0;
    for (size_t i = 3; at->command->known->role == ROLE_COPY && i + 1 < words.count; i++)
        if (word_is(words, i, "DB") &&
            !(resp_number(words.items[i + 1], &number) && number == at->scope->database))
            return true;
    return at->command->known->traits & TRAIT_ANY_DATABASE;
}

/* The ways to hear of keys without naming them. */
static Refusal judge_events(const Case *at)
{
    Words words = at->command->words;
    Role role = at->command->known->role;
    size_t channels = role == ROLE_SUBSCRIBE ? words.count : role == ROLE_PUBLISH ? 2 : 0;
    Refusal refusal = ALLOWED;
    for (size_t i = 1; i < words.count && i < channels && !refusal.message; i++)
        refusal = judge_channel(at, words.items[i]);
    for (size_t i = 2; role == ROLE_TRACKING && i < words.count; i++)
        if (word_is(words, i, "BCAST"))
            return at->scope->rules.allow_keys.line ? refuse_other_keys(at)
                                                    : refuse_other_databases(at);
    return refusal;
}

Refusal redis_judge(Arena *arena, const RedisScope *scope, const RedisCommand *command)
{
    const Case *at = &(Case){arena, scope, command};
    unsigned traits = command->known->traits;
    if (traits & TRAIT_NEVER)
        return refuse_command(at, "is for replication or changes the protocol, which no tool may",
                              "no level allows it; run it outside Reach", 0);
    if (command->level > scope->level)
        return refuse_level(at);
    if (scope->has_password && (traits & TRAIT_SHOWS_PASSWORD))
        return refuse_command(at, "could show the password, which this tool may not see",
                              arena_format(arena,
                                           "to allow it, move `secrets` from %s to the tool, which "
                                           "then logs in itself",
                                           scope->owner),
                              0);
    if (scope->database_line && leaves_database(at))
        return refuse_other_databases(at);
    Refusal refusal = scope->rules.allow_keys.line ? judge_keys(at) : ALLOWED;
    return !refusal.message && (scope->rules.allow_keys.line || scope->database_line)
               ? judge_events(at)
               : refusal;
}
