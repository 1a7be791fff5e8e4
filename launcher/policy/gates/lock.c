/* One call at a time for one value of an argument. */
#include <ctype.h>
#include <inttypes.h>

#include "base/fold.h"
#include "base/value.h"
#include "policy/gates/checks.h"
#include "state/locks.h"

enum {
    MOST_LOCKS = 1000
};

const char *entity_of(Arena *arena, Text name, const json_t *value)
{
    return arena_format(arena, "%s,%s", name.text,
                        json_is_string(value) ? json_string_value(value) : value_key(arena, value));
}

static bool take(const GateInput *input, Text name, const json_t *value, Error *error)
{
    Arena *arena = input->arena;
    const char *entity = entity_of(arena, (Text){fold_name(arena, name.text)}, value);
    const char *lock =
        arena_format(arena, "%" PRId64 " %s", input->store->project, fold_text(arena, entity));
    return (input->request->only_checks ? lock_is_free : lock_take)(input->store, lock) ||
           fail_at(error, REASON_ENTITY_LOCKED, name.line,
                   "another call is at work on this `%s`; let it end, and look at what it did "
                   "before trying again",
                   name.text);
}

static bool is_bare_text(const json_t *value)
{
    const char *text = json_string_value(value);
    size_t length = json_string_length(value);
    return text && strlen(text) == length &&
           (!length ||
            (!isspace((unsigned char)*text) && !isspace((unsigned char)text[length - 1])));
}

/* A tool may read `ID` as `id`, and `[[7]]` or "7 " as 7. */
bool entity_is_named(const json_t *arguments, Text name, const char *role, Error *error)
{
    const json_t *argument = json_object_get(arguments, name.text);
    bool is_plain = value_item(argument, 0) && json_array_size(argument) <= MOST_LOCKS;
    const json_t *item;
    for (size_t i = 0; (item = value_item(argument, i)); i++)
        is_plain = is_plain && (json_is_number(item) || is_bare_text(item));
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)arguments, key, value)
        is_plain = is_plain && (equal(key, name.text) || !names_alike(key, name.text));
    return is_plain ||
           fail_at(error, REASON_SCHEMA_MISMATCH, name.line,
                   "the argument `%s` %s; give it, under that one spelling, a number or a "
                   "string with no space around it, or for a lock up to %d of them",
                   name.text, role, MOST_LOCKS);
}

bool gate_lock(const GateInput *input, Texts names, const json_t *arguments, Error *error)
{
    for_each(name, names) {
        gate_cite(input, name->line);
        if (!entity_is_named(arguments, *name, "says what the call locks", error))
            return false;
        const json_t *argument = json_object_get(arguments, name->text);
        const json_t *item;
        for (size_t i = 0; (item = value_item(argument, i)); i++)
            if (!take(input, *name, item, error))
                return false;
    }
    return true;
}
