/* The rules under `args`, which go by whole values. */
#include "base/value.h"
#include "gate/gate.h"
#include "manifest/words.h"

typedef struct {
    const Admission *admission;
    const ValueRule *rule;
    const char *owner;
    int64_t *work;
    Error *error;
} Check;

bool value_is_among(const json_t *value, Texts texts, bool in_any_case)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *spelling = value_spelling(&arena, value);
    SCOPED_JSON json_t *number = json_is_number(value) ? value_normal(value) : NULL;
    for_each(text, texts) {
        if ((in_any_case ? strcasecmp : strcmp)(text->text, spelling) == 0)
            return true;
        const Word *flag = json_is_boolean(value) ? word_find(FLAG_WORDS, text->text) : NULL;
        if (flag && flag->value == json_is_true(value))
            return true;
        SCOPED_JSON json_t *written = number ? json_loads(text->text, JSON_DECODE_ANY, NULL) : NULL;
        SCOPED_JSON json_t *listed = written ? value_normal(written) : NULL;
        if (json_equal(listed, number))
            return true;
    }
    return false;
}

static const char *expectation(const Check *check)
{
    Arena *arena = check->admission->arena;
    Texts patterns = {0};
    for_each(pattern, check->rule->patterns)
        list_add(arena, &patterns, (Text){pattern->text});
    if (check->rule->forbids)
        return "send another value";
    return patterns.count
               ? arena_format(arena, "all of it must match one of: %s", texts_join(arena, patterns))
               : arena_format(arena, "it must be one of: %s",
                              texts_join(arena, check->rule->values));
}

/* No message quotes the value, which may be a secret. */
static bool refuse(const Check *check, const char *place, const char *fault)
{
    error_set(check->error, REASON_VALUE_NOT_ALLOWED, check->rule->line,
              "%s refuses the argument `%.200s`, which %s; %s", check->owner, place, fault,
              expectation(check));
    snprintf(check->error->name, sizeof check->error->name, "%s_not_allowed", check->rule->noun);
    return false;
}

static bool is_named(const Check *check, const json_t *value)
{
    SCOPED(arena_free) Arena arena = {0};
    const ValueRule *rule = check->rule;
    const char *text = value_spelling(&arena, value);
    *check->work -= (int64_t)rule->values.count * (json_is_number(value) ? 16 : 1);
    for_each(pattern, rule->patterns)
        if (*check->work >= 0 && regex_matches(pattern, text, strlen(text), check->work))
            return true;
    return value_is_among(value, rule->values, rule->forbids);
}

/* NULL where the rule lets the value pass. */
static const char *fault_of(const Check *check, const json_t *value)
{
    const char *text = json_string_value(value);
    if (json_is_array(value) || json_is_object(value) || json_is_null(value))
        return "is not a string or a number";
    if (text && strlen(text) != json_string_length(value))
        return "holds a NUL";
    bool is_listed = is_named(check, value);
    if (*check->work < 0)
        return "could not be checked within the match limit";
    if (is_listed == check->rule->forbids)
        return is_listed ? "has a value that is denied" : "has a value that is not allowed";
    return NULL;
}

/* Some JSON libraries take a name in any letter case, so the rule does too. */
static bool is_ruled(const ValueRule *rule, const char *name)
{
    for_each(ruled, rule->names)
        if (strcasecmp(*ruled, name) == 0)
            return true;
    return false;
}

bool values_pass(const Admission *admission, const ValueRule *rule, const char *owner,
                 int64_t *work, Error *error)
{
    const Check check = {admission, rule, owner, work, error};
    bool is_given = false;
    const char *name;
    json_t *argument;
    json_object_foreach(admission->arguments, name, argument) {
        if (!is_ruled(rule, name) || json_is_null(argument))
            continue;
        const json_t *item;
        for (size_t i = 0; (item = value_item(argument, i)); i++) {
            const char *fault = fault_of(&check, item);
            if (fault)
                return refuse(&check,
                              item == argument ? name
                                               : arena_format(admission->arena, "%s[%zu]", name, i),
                              fault);
            is_given = is_given || strings_contain(rule->names, name);
        }
    }
    return is_given || rule->forbids || refuse(&check, rule->noun, "is missing or empty");
}

/* Denials first, so that a value which is on a deny list is refused by that line. */
bool gate_values(Admission *admission, Error *error)
{
    const Tool *tool = admission->tool;
    int64_t work = WORK_LIMIT;
    for_each(rule, tool->value_rules)
        admission_cite(admission, rule->line);
    for (int forbids = true; forbids >= 0; forbids--)
        for_each(rule, tool->value_rules)
            if (rule->forbids == forbids &&
                !values_pass(admission, rule, tool->name.text, &work, error))
                return false;
    return true;
}
