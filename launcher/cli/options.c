#include "cli/options.h"

#include <getopt.h>

#include "base/text.h"

enum {
    FIRST_CODE = 256,
    OPERAND_CODE = 1,
    HELP_COLUMN = 24,
};

static const Given *find_given(const Arguments *arguments, const char *name)
{
    for_each(given, arguments->given)
        if (equal(given->option->name, name))
            return given;
    return NULL;
}

const char *option_value(const Arguments *arguments, const char *name)
{
    const Given *given = find_given(arguments, name);
    for (const Option *option = arguments->syntax->options; option->name && !given; option++) {
        const char *value =
            option->variable && equal(option->name, name) ? getenv(option->variable) : NULL;
        if (value && *value)
            return value;
    }
    return given ? given->value : NULL;
}

Strings option_values(Arena *arena, const Arguments *arguments, const char *name)
{
    Strings values = {0};
    for_each(given, arguments->given)
        if (equal(given->option->name, name))
            list_add(arena, &values, given->value);
    return values;
}

Strings option_items(Arena *arena, const Arguments *arguments, const char *name)
{
    Strings values = option_values(arena, arguments, name);
    Strings items = {0};
    for_each(value, values)
        for (char *rest = arena_copy(arena, *value); rest;) {
            const char *item = strsep(&rest, ",");
            list_add(arena, &items, item + strspn(item, " "));
        }
    return items;
}

bool option_amount(const Arguments *arguments, const char *name, Unit unit, uint64_t *amount,
                   Error *error)
{
    const char *text = option_value(arguments, name);
    return !text || amount_parse(unit, text, amount) ||
           fail(error, REASON_USAGE, "--%s: `%.80s` is not %s", name, text, amount_example(unit));
}

bool options_check_names(const Arguments *arguments, Error *error)
{
    for (const Option *option = arguments->syntax->options; option->name; option++) {
        const char *kind = option->value_name ?: "";
        /* No token means no limits, and a failed `reach token issue` prints none. */
        if (equal(kind, "TOKEN") && getenv(option->variable) && !option_value(arguments, "token"))
            return fail(error, REASON_USAGE,
                        "$%s is set but empty; give it a token, or unset it to act without one",
                        option->variable);
        if (!equal(kind, "NAME") && !equal(kind, "ID") && !equal(kind, "TEXT"))
            continue;
        char flag[32];
        snprintf(flag, sizeof flag, "--%s", option->name);
        const char *value = option_value(arguments, option->name);
        if (value && !check_stored_text(flag, value, error))
            return false;
    }
    return true;
}

CallerNames options_names(const Arguments *arguments)
{
    return (CallerNames){{option_value(arguments, "session"), option_value(arguments, "agent"),
                          option_value(arguments, "user"), option_value(arguments, "role"),
                          option_value(arguments, "environment"),
                          option_value(arguments, "request-id"),
                          option_value(arguments, "chain-id")}};
}

const char *options_take_token(Arena *arena, const Arguments *arguments)
{
    const char *token = option_value(arguments, "token");
    const char *copy = token ? arena_copy(arena, token) : NULL;
    if (token && find_given(arguments, "token"))
        memset((char *)token, '*', strlen(token));
    return copy;
}

static struct option *getopt_table(Arena *arena, const Option *options)
{
    LIST(struct option) table = {0};
    list_add(arena, &table, (struct option){"help", no_argument, NULL, 'h'});
    for (int i = 0; options[i].name; i++)
        list_add(arena, &table,
                 (struct option){options[i].name,
                                 options[i].value_name ? required_argument : no_argument, NULL,
                                 FIRST_CODE + i});
    return table.items;
}

static bool reject_unknown(Arena *arena, const Syntax *syntax, const char *typed, Error *error)
{
    const char *word = arena_slice(arena, typed, strcspn(typed, "="));
    Spelling spelling = {.typed = word + strspn(word, "-")};
    for (const Option *option = syntax->options; option->name; option++)
        spelling_offer(&spelling, option->name);
    if (spelling.best)
        spelling.best = arena_format(arena, "--%s", spelling.best);
    if (spelling.best && equal(spelling.best, word))
        return fail(error, REASON_USAGE, "%s takes no value; remove the `=`", word);
    return fail(error, REASON_USAGE, "unknown option %.80s%s", word,
                spelling_advice(arena, &spelling, "; --help lists the options"));
}

static bool take_option(Arena *arena, Arguments *arguments, int code, const char *typed,
                        Error *error)
{
    if (code == ':')
        return fail(error, REASON_USAGE, "%s needs a value; --help shows an example", typed);
    const Option *option =
        code >= FIRST_CODE ? &arguments->syntax->options[code - FIRST_CODE] : NULL;
    /* An abbreviation that works today would break when an option is added. */
    if (!option || strcspn(typed + 2, "=") != strlen(option->name))
        return reject_unknown(arena, arguments->syntax, typed, error);
    if (optarg && !*optarg)
        return fail(error, REASON_USAGE,
                    "--%s has an empty value; give one, or leave the option out", option->name);
    if (optarg && !option->repeats && find_given(arguments, option->name))
        return fail(error, REASON_USAGE, "--%s is given twice; keep one", option->name);
    list_add(arena, &arguments->given, (Given){option, optarg ?: ""});
    return true;
}

bool options_parse(Arena *arena, const Syntax *syntax, int argc, char **argv, Arguments *arguments,
                   Error *error)
{
    const struct option *table = getopt_table(arena, syntax->options);
    const char *letters = syntax->ends_at_operand ? "+:h" : "-:h";
    Error later;
    bool is_valid = true;
    *arguments = (Arguments){syntax, caller_same_user()};
    optind = 0;
    for (int at = 1, code; (code = getopt_long(argc, argv, letters, table, NULL)) >= 0;
         at = optind) {
        if (code == 'h')
            arguments->wants_help = true;
        else if (code == OPERAND_CODE)
            list_add(arena, &arguments->operands, optarg);
        else
            is_valid = take_option(arena, arguments, code, argv[at], is_valid ? error : &later) &&
                       is_valid;
    }
    for (int i = optind; i < argc; i++)
        list_add(arena, &arguments->operands, argv[i]);
    return is_valid;
}

void options_print_help(const Syntax *syntax)
{
    printf("usage: %s\n\n%s\n\n", syntax->usage, syntax->summary);
    for (const Option *option = syntax->options; option->name; option++) {
        int width = printf("  --%s %s", option->name, option->value_name ?: "");
        printf("%*s %s%s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help,
               option->variable ? "; or $" : "", option->variable ?: "");
    }
    printf("\nexample: %s\n", syntax->example);
}

bool option_word(Arena *arena, const char *option, const Word *words, const char *text, int *value,
                 Error *error)
{
    const Word *word = word_find(words, text);
    *value = word ? word->value : 0;
    return word || fail(error, REASON_USAGE, "--%s: `%.80s` is not known; %s", option, text,
                        word_advice(arena, words, text));
}

bool option_call_arguments(Arena *arena, const char *given, Bytes *text, Error *error)
{
    if (!given)
        return true;
    if (*given != '@')
        *text = (Bytes){arena_copy(arena, given), strlen(given)};
    else if (!(equal(given, "@-") ? read_to_end(arena, STDIN_FILENO, MAX_ARGUMENT_BYTES, text)
                                  : read_file(arena, given + 1, MAX_ARGUMENT_BYTES, text)))
        return errno == EFBIG
                   ? fail(error, REASON_USAGE,
                          "--args %s is larger than the limit of 1 MiB; put bulk data in a "
                          "file that the tool is granted",
                          given)
                   : fail(error, REASON_USAGE,
                          "cannot read --args %s: %m; name a readable JSON file", given);
    if (starts_with(text->data, BYTE_ORDER_MARK))
        *text = (Bytes){text->data + strlen(BYTE_ORDER_MARK), text->size - strlen(BYTE_ORDER_MARK)};
    return !memchr(text->data, '\0', text->size) ||
           fail(error, REASON_USAGE, "--args %s holds NUL bytes, as UTF-16 does; save it as UTF-8",
                given);
}
