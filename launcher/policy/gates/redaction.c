/* Finds the arguments that `audit.redact` names, and those whose own names say that they are
 * secret, so that no record shows them. */
#include <sys/param.h>

#include "base/value.h"
#include "policy/gates/checks.h"
#include "policy/gates/secret_names.h"

enum {
    SHORTEST_SOUGHT = 4, /* bytes; a shorter value would be found everywhere */
    LONGEST_WORD = 12,
    MOST_VALUES = 20,
};

typedef enum {
    SHOWN,
    HIDDEN_BY_NAME,
    HIDDEN_BY_RULE,
} Hiding;

typedef struct {
    const GateInput *input;
    Redaction *redaction;
    size_t values[HIDDEN_BY_RULE + 1];
    bool has_inline_secret;
} Search;

/* Any caller can choose a secret's name, so such a value blots out no ordinary word. */
static bool could_be_made_up(const char *text)
{
    size_t letters =
        MAX(strspn(text, "abcdefghijklmnopqrstuvwxyz"), strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    return !may_be_hidden(text) || (!text[letters] && letters <= LONGEST_WORD);
}

static void seek(Search *search, const json_t *value, Hiding hiding)
{
    Arena *arena = search->input->arena;
    Redaction *redaction = search->redaction;
    const char *text = value_spelling(arena, value);
    if (strlen(text) < SHORTEST_SOUGHT || (hiding == HIDDEN_BY_NAME && could_be_made_up(text)) ||
        ++search->values[hiding] > MOST_VALUES) {
        redaction->has_unsought = redaction->has_unsought || *text;
        return;
    }
    scrubber_add(&redaction->unrecorded, arena, text);
    if (hiding == HIDDEN_BY_RULE)
        scrubber_add(&redaction->scrubber, arena, text);
}

static Hiding hiding_of(const Search *search, const char *name, const json_t *value, Hiding outer)
{
    const GateInput *input = search->input;
    const Manifest *manifest = input->manifest;
    Redaction *redaction = search->redaction;
    Hiding own = texts_contain_alike(manifest->redacted, name) ? HIDDEN_BY_RULE
                 : !json_is_boolean(value) && !json_is_null(value) && is_secret_name(manifest, name)
                     ? HIDDEN_BY_NAME
                     : SHOWN;
    if (own <= outer)
        return outer;
    list_add(input->arena, &redaction->keys, (Text){arena_copy(input->arena, name)});
    redaction->redacts_output = redaction->redacts_output || own == HIDDEN_BY_RULE;
    return own;
}

/* The `value` of `{"name": "Authorization", "value": ...}` goes by that name. */
static const char *name_of_member(const Manifest *manifest, const json_t *object, const char *key)
{
    const char *label =
        json_string_value(json_object_get(object, "name") ?: json_object_get(object, "key"));
    return label && equal(key, "value") && is_secret_name(manifest, label) ? label : key;
}

static json_t *shown_scalar(Search *search, const json_t *value)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *text = json_string_value(value);
    const char *shown = text ? without_inline_secret(&arena, search->input->manifest, text) : NULL;
    if (shown == text)
        return json_incref((json_t *)value);
    search->has_inline_secret = search->redaction->has_unsought = true;
    return json_string(shown);
}

/* A copy with REDACTED for each value under such a name, at any depth. */
static json_t *redact(Search *search, const json_t *value, Hiding hiding)
{
    json_t *copy = json_is_array(value) ? json_array() : json_object();
    size_t index;
    const char *name;
    json_t *item;
    json_array_foreach(value, index, item)
        json_array_append_new(copy, redact(search, item, hiding));
    json_object_foreach((json_t *)value, name, item) {
        const char *meant = name_of_member(search->input->manifest, value, name);
        json_object_set_new(copy, name,
                            redact(search, item, hiding_of(search, meant, item, hiding)));
    }
    if ((json_is_string(value) || json_is_number(value)) && hiding)
        seek(search, value, hiding);
    if (!hiding && (json_is_array(value) || json_is_object(value)))
        return copy;
    json_decref(copy);
    return hiding ? json_string(REDACTED) : shown_scalar(search, value);
}

bool gate_redaction(const GateInput *input, const json_t *arguments, Redaction *redaction,
                    Error *error)
{
    const Texts *names = &input->manifest->redacted;
    gate_cite(input, names->count ? names->line : 0);
    Search search = {input, redaction};
    SCOPED_JSON json_t *redacted = redact(&search, arguments, SHOWN);
    json_decref(redaction->shown_arguments);
    redaction->shown_arguments =
        redaction->keys.count || search.has_inline_secret ? json_incref(redacted) : NULL;
    return search.values[HIDDEN_BY_RULE] <= MOST_VALUES ||
           fail_at(error, REASON_USAGE, names->line,
                   "the redacted arguments hold more than the limit of %d values; send fewer in "
                   "one call",
                   MOST_VALUES);
}
