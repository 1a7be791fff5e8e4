#include "policy/manifest/rule_values.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"
#include "policy/manifest/values.h"
#include "policy/yaml/scalars.h"
#include "policy/yaml/syntax.h"

#define RULE_FORMS "allow_Xs, deny_Xs, allow_Xs_regex and deny_Xs_regex"

static bool parse_window(const char *text, uint64_t *window_ms)
{
    static const Word WINDOWS[] = {
        {"second", 1000},
        {"sec", 1000},
        {"s", 1000},
        {"minute", 60000},
        {"min", 60000},
        {"m", 60000},
        {"hour", 3600000},
        {"h", 3600000},
        {"day", 86400000},
        {"d", 86400000},
        {0},
    };
    const Word *word = word_find(WINDOWS, text);
    *window_ms = word ? (uint64_t)word->value : 0;
    return word || amount_parse(UNIT_MILLISECONDS, text, window_ms);
}

static void add_rate(Value value, void *field)
{
    Arena *arena = &value.manifest->arena;
    Rate rate = {.text = value_text(value), .line = value.line};
    if (!rate.text)
        return;
    char *window = arena_copy(arena, rate.text);
    const char *count = strsep(&window, "/");
    if (window && amount_parse(UNIT_COUNT, count, &rate.count) &&
        parse_window(window + strspn(window, " "), &rate.window_ms))
        list_add(arena, (Rates *)field, rate);
    else
        value_reject(value, "is not a rate such as 10/minute, 500/day or 3/30s");
}

void decode_rates(Value value, void *field)
{
    if (value.node->kind == NODE_NULL)
        value_text(value);
    else
        decode_each(value, add_rate, field);
}

void decode_number(Value value, void *field)
{
    const char *text = value_text(value);
    SCOPED_JSON json_t *number = text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    *(Number *)field = (Number){json_number_value(number), value.line};
    if (text && !json_is_number(number))
        value_reject(value, "is not a number such as 1000 or 12.5");
}

void decode_uid(Value value, void *field)
{
    const char *text = value_numeral(value);
    Amount *uid = field;
    uid->line = value.line;
    if (text && !equal(text, "0") &&
        (!amount_parse(UNIT_COUNT, text, &uid->value) || uid->value >= UINT32_MAX))
        value_reject(value, "is not a user's number, as `id -u NAME` prints it");
}

static bool ends_like(const char *word, const char *pattern)
{
    return fnmatch(pattern, word, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* A list that was typed wrongly is one value, which nothing has, and so it would deny nothing. */
static void check_one_value(Value value, bool seems_several)
{
    if (value.node->is_plain && (seems_several || syntax_lookalike(value.node->text)))
        value_reject(value, "would be one value; write a list such as [a, b], or put it in quotes");
}

static void check_listed(Value value, void *field)
{
    (void)field;
    const char *text = value.node->text;
    check_one_value(value, strchr(text, ',') || strstr(text, " -"));
    scalar_check_listed(value.node, &value.manifest->problems);
    if (strchr(text, '*') && text[1])
        problem_add(&value.manifest->warnings, value.line,
                    "`%.200s` is one whole value, and * is no wildcard; patterns go under a "
                    "`_regex` key, or `matches`",
                    text);
}

void decode_values(Value value, void *field)
{
    const char *text = value.node->text;
    decode_texts(value, field);
    if (value.node->is_plain && (strchr(text, ' ') || ends_like(text, "-[a-z]*")))
        check_one_value(value, true);
    else if (value.node->kind != NODE_NULL)
        decode_each(value, check_listed, NULL);
}

static void check_whole_match(Value value, void *field)
{
    (void)field;
    const char *text = value.node->text;
    check_one_value(value, strstr(text, ", ") || strstr(text, " -"));
    bool starts = *text == '^';
    const char *end = text + starts + strcspn(text + starts, ".^$*+?()[]{}|\\");
    if (equal(end, "*") || equal(end, starts ? "" : "$"))
        problem_add(&value.manifest->warnings, value.line,
                    "`%.200s` is a regular expression that must match the whole value; write .* "
                    "for any text before or after",
                    text);
}

static Regexes compile_all(Value value, RegexUse use)
{
    Texts texts = {0};
    Regexes patterns = {.line = value.line};
    decode_texts(value, &texts);
    if (value.node->kind != NODE_NULL)
        decode_each(value, check_whole_match, NULL);
    for_each(text, texts) {
        Regex pattern = {text->text, text->line};
        const char *fault = regex_compile(&value.manifest->arena, &pattern, use);
        if (fault)
            problem_add(&value.manifest->problems, text->line, "`%s`: `%.200s` %s", value.key->name,
                        text->text, fault);
        list_add(&value.manifest->arena, &patterns, pattern);
    }
    return patterns;
}

void decode_patterns(Value value, void *field)
{
    *(Regexes *)field = compile_all(value, REGEX_FORBIDDING);
}

/* English does not say whether `bases` is of `base` or of `bas`, so the rule holds for each. */
static void name_arguments(Arena *arena, ValueRule *rule, const char *plural)
{
    int length = (int)strlen(plural);
    const char *less_s = arena_format(arena, "%.*s", length - 1, plural);
    const char *other = ends_like(plural, "?*ies")
                            ? arena_format(arena, "%.*sy", length - 3, plural)
                        : ends_like(plural, "?*@(s|x|z|o|ch|sh)es")
                            ? arena_format(arena, "%.*s", length - 2, plural)
                            : NULL;
    list_add(arena, &rule->names, plural);
    list_add(arena, &rule->names, less_s);
    if (other)
        list_add(arena, &rule->names, other);
    rule->noun = ends_like(plural, "*@(ss|tus)")                            ? plural
                 : other && ends_like(plural, "*@(i|ss|tus|x|[!a]ch|sh)es") ? other
                                                                            : less_s;
}

ValueRule value_rule_for(Arena *arena, const char *argument)
{
    int length = (int)strlen(argument);
    ValueRule rule = {0};
    name_arguments(arena, &rule,
                   ends_like(argument, "*@(ss|tus|x|ch|sh)") ? arena_format(arena, "%ses", argument)
                   : ends_like(argument, "*[!aeiou]y")
                       ? arena_format(arena, "%.*sies", length - 1, argument)
                   : ends_like(argument, "?*s") ? argument
                                                : arena_format(arena, "%ss", argument));
    rule.noun = ends_like(argument, "*s") ? rule.noun : argument;
    return rule;
}

static void add_value_rule(Value value, ValueRules *rules)
{
    Arena *arena = &value.manifest->arena;
    const char *key = value.key->name;
    bool has_patterns = ends_like(key, "*s_regex");
    if (!ends_like(key, "@(allow|deny)_?*s?(_regex)")) {
        problem_add(&value.manifest->problems, value.line,
                    "unknown key `%.80s` under `args`; the keys here are " RULE_FORMS
                    ", for an argument X, such as allow_tables",
                    key);
        return;
    }
    ValueRule rule = {value.line, key, .forbids = tolower((unsigned char)*key) == 'd'};
    /* Capitals after `allow_` are the argument's own, unless `Allow_` has them too. */
    const char *plural =
        strchr(islower((unsigned char)*key) ? key : in_lower_case(arena, key), '_') + 1;
    name_arguments(
        arena, &rule,
        arena_slice(arena, plural, strlen(plural) - (has_patterns ? strlen("_regex") : 0)));
    if (has_patterns)
        rule.patterns = compile_all(value, rule.forbids ? REGEX_FORBIDDING : REGEX_PERMITTING);
    else
        decode_values(value, &rule.values);
    list_add(arena, rules, rule);
}

void decode_value_rules(Value value, void *field)
{
    if (value.node->kind == NODE_LIST || value.node->kind == NODE_SCALAR) {
        problem_add(&value.manifest->problems, value.line,
                    "`args` takes rules, such as {allow_tables: [orders]}; a program's arguments "
                    "go in `command`");
        return;
    }
    for_each(entry, value.node->entries)
        add_value_rule((Value){value.manifest, &(Key){.name = entry->key->text}, entry->value,
                               entry->key->line},
                       field);
}

/* An action's rules hold beside its tool's, so it can ask for approval but not waive it. */
void decode_added_approval(Value value, void *field)
{
    Choice choice;
    decode_choice(value, &choice);
    if (choice.value)
        *(Choice *)field = choice;
}
