/* The rules under `args`, which go by whole values. */
#include <ctype.h>

#include "base/fold.h"
#include "base/value.h"
#include "policy/gates/checks.h"
#include "policy/gates/table_rules.h"
#include "policy/manifest/words.h"
#include "policy/schema/schema.h"

typedef struct {
    const GateInput *input;
    const Tool *tool;
    json_t *arguments;
    const ValueRule *rule;
    const char *owner;
    int64_t *work;
    Error *error;
    bool has_sql; /* which is not among `arguments`, since the gate `sql` holds it to the rule */
} Check;

/* NULL where the text is no number. A lenient reader takes "+07" for 7. */
static json_t *number_in(const char *text, bool is_lenient)
{
    text += is_lenient && *text == '+';
    while (is_lenient && *text == '0' && isdigit((unsigned char)text[1]))
        text++;
    SCOPED_JSON json_t *parsed = *text == '-' || isdigit((unsigned char)*text)
                                     ? json_loads(text, JSON_DECODE_ANY, NULL)
                                     : NULL;
    return json_is_number(parsed) ? value_normal(parsed) : NULL;
}

bool value_is_among(const json_t *value, Texts texts, bool is_lenient)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *spelling = value_spelling(&arena, value);
    spelling = is_lenient ? fold_text(&arena, spelling) : spelling;
    SCOPED_JSON json_t *number = json_is_number(value) ? value_normal(value)
                                 : is_lenient          ? number_in(spelling, true)
                                                       : NULL;
    const Word *flag =
        json_is_boolean(value) || is_lenient ? word_find(FLAG_WORDS, spelling) : NULL;
    for_each(text, texts) {
        const Word *listed_flag = flag ? word_find(FLAG_WORDS, text->text) : NULL;
        SCOPED_JSON json_t *listed = number ? number_in(text->text, false) : NULL;
        if (equal(is_lenient ? fold_text(&arena, text->text) : text->text, spelling) ||
            (listed_flag && listed_flag->value == flag->value) || json_equal(listed, number))
            return true;
    }
    return false;
}

bool pattern_forbids(const Regex *pattern, const char *text, int64_t *work)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *folded = fold_text(&arena, text);
    return regex_matches(pattern, text, strlen(text), work) ||
           (strcasecmp(folded, text) != 0 && regex_matches(pattern, folded, strlen(folded), work));
}

static const char *expectation(const Check *check)
{
    Arena *arena = check->input->arena;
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
static bool refuse_with(const Check *check, const char *place, const char *fault,
                        const char *remedy)
{
    error_set(check->error, REASON_VALUE_NOT_ALLOWED, check->rule->line,
              "%s refuses the argument `%.200s`, which %s; %s", check->owner, place, fault, remedy);
    snprintf(check->error->name, sizeof check->error->name, "%s_not_allowed", check->rule->noun);
    return false;
}

static bool refuse(const Check *check, const char *place, const char *fault)
{
    return refuse_with(check, place, fault, expectation(check));
}

static bool is_named(const Check *check, const json_t *value)
{
    SCOPED(arena_free) Arena arena = {0};
    const ValueRule *rule = check->rule;
    const char *text = value_spelling(&arena, value);
    *check->work -= (int64_t)rule->values.count * (json_is_number(value) || rule->forbids ? 16 : 1);
    for_each(pattern, rule->patterns)
        if (*check->work >= 0 &&
            (rule->forbids ? pattern_forbids(pattern, text, check->work)
                           : regex_matches(pattern, text, strlen(text), check->work)))
            return true;
    return *check->work >= 0 &&
           (value_is_among(value, rule->values, rule->forbids) ||
            (rule->forbids && is_table_rule(rule) && table_may_be_denied(rule, text, check->work)));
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

static bool is_ruled(const ValueRule *rule, const char *name)
{
    for_each(ruled, rule->names)
        if (names_alike(*ruled, name))
            return true;
    return false;
}

/* As `table_name` and `fromTable` are, for a rule on tables. */
static bool is_akin(const ValueRule *rule, const char *name)
{
    return is_table_rule(rule) && strcasestr(name, "table");
}

static bool is_text(const char *name, const json_t *value, const void *context)
{
    (void)name, (void)context;
    return json_string_length(value);
}

typedef enum {
    SEARCH_KIN,  /* for keys that are the rule's, or akin to those */
    SEARCH_TEXT, /* in every string, since nobody has said where the tool takes this from */
    SEARCH_ALL,  /* within such a key */
} Search;

/* A denied value stays denied wherever in the arguments the tool may find it. */
static bool hides_none(const Check *check, const char *place, const json_t *value, Search search)
{
    size_t index;
    const char *name;
    json_t *member;
    json_array_foreach(value, index, member)
        if (!hides_none(check, place, member, search))
            return false;
    json_object_foreach((json_t *)value, name, member)
        if (!hides_none(check, place, member,
                        is_ruled(check->rule, name) || is_akin(check->rule, name) ? SEARCH_ALL
                                                                                  : search))
            return false;
    bool is_judged = json_is_string(value) ? search != SEARCH_KIN
                                           : search == SEARCH_ALL &&
                                                 (json_is_number(value) || json_is_boolean(value));
    const char *fault = is_judged ? fault_of(check, value) : NULL;
    return !fault || refuse(check, place, fault);
}

static bool others_pass(const Check *check, bool is_given)
{
    const json_t *schema = check->tool->input_schema.root;
    const char *name;
    json_t *argument;
    json_object_foreach(check->arguments, name, argument) {
        bool is_known = is_given || (check->rule->is_declared && schema_has_property(schema, name));
        Search search = is_akin(check->rule, name) ? SEARCH_ALL
                        : is_known                 ? SEARCH_KIN
                                                   : SEARCH_TEXT;
        if (!is_ruled(check->rule, name) && !hides_none(check, name, argument, search))
            return false;
    }
    return true;
}

typedef struct {
    const Check *check;
    const char *place;
} Argument;

static bool is_refused_table(const char *name, const json_t *value, const void *context)
{
    const Argument *argument = context;
    const char *fault =
        json_string_length(value) && names_a_table(name) ? fault_of(argument->check, value) : NULL;
    return fault && !refuse(argument->check, argument->place, fault);
}

/* An allow list holds for each further table that the call names, at any depth. */
static bool other_tables_pass(const Check *check)
{
    const char *name;
    json_t *value;
    json_object_foreach(check->arguments, name, value)
        if (value_holds(name, value, is_refused_table, &(Argument){check, name}))
            return false;
    return true;
}

/* A token's rule has no line, and holds for no SQL. */
static bool hides_no_sql(const Check *check)
{
    const char *place =
        table_sql_place(check->arguments, check->input->request->command, check->work);
    if (place && !check->rule->line)
        return refuse_with(check, place, "holds SQL, whose tables its rule cannot see",
                           "name the table in an argument `table`, and send no SQL");
    return !place || refuse_with(check, place, UNCHECKED_SQL, UNCHECKED_SQL_REMEDY);
}

static bool needs_no_table(const Check *check)
{
    return check->rule->is_declared && !check->input->request->command.count &&
           !value_holds("", check->arguments, is_text, NULL);
}

static bool rule_passes(const Check *check)
{
    const ValueRule *rule = check->rule;
    bool is_given = check->has_sql;
    const char *name;
    json_t *argument;
    json_object_foreach(check->arguments, name, argument) {
        if (!is_ruled(rule, name) || json_is_null(argument))
            continue;
        const json_t *item;
        for (size_t i = 0; (item = value_item(argument, i)); i++) {
            const char *fault = fault_of(check, item);
            if (fault)
                return refuse(
                    check,
                    item == argument ? name : arena_format(check->input->arena, "%s[%zu]", name, i),
                    fault);
            is_given = is_given || strings_contain(rule->names, name);
        }
    }
    if (is_table_rule(rule) && !hides_no_sql(check))
        return false;
    if (!is_given && !rule->forbids)
        return refuse(check, rule->noun, "is missing or empty");
    if (is_table_rule(rule) && !is_given && !needs_no_table(check))
        return refuse_with(check, rule->noun, "is missing or empty",
                           "name there each table that the call is about");
    return rule->forbids ? others_pass(check, is_given)
                         : !is_table_rule(rule) || other_tables_pass(check);
}

bool values_pass(const GateInput *input, const Tool *tool, json_t *arguments, const ValueRule *rule,
                 const char *owner, int64_t *work, Error *error)
{
    return rule_passes(&(Check){input, tool, arguments, rule, owner, work, error});
}

static bool has_sql(const Tool *tool, const json_t *arguments)
{
    for_each(name, tool->gates.sql_arguments)
        if (value_holds("", json_object_get(arguments, name->text), is_text, NULL))
            return true;
    return false;
}

/* Denials first, so that a value which is on a deny list is refused by that line. */
bool gate_values(const GateInput *input, const Tool *tool, json_t *arguments, Error *error)
{
    int64_t work = WORK_LIMIT;
    for_each(rule, tool->gates.value_rules)
        gate_cite(input, rule->line);
    for (int forbids = true; forbids >= 0; forbids--)
        for_each(rule, tool->gates.value_rules) {
            if (rule->forbids != forbids)
                continue;
            bool is_on_tables = is_table_rule(rule);
            SCOPED_JSON json_t *judged =
                is_on_tables ? arguments_but_sql(tool, arguments) : json_incref(arguments);
            if (!rule_passes(&(Check){input, tool, judged, rule, tool->name.text, &work, error,
                                      is_on_tables && has_sql(tool, arguments)}))
                return false;
        }
    return true;
}
