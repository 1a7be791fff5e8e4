#include "policy/manifest/values.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/capability.h>

#include "base/syscall_names.h"
#include "base/text.h"
#include "policy/yaml/scalars.h"
#include "policy/yaml/syntax.h"

enum {
    LONGEST_NAME = 128,
    HIGHEST_SYSCALL = 1023
};

void value_reject(Value value, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *cause = arena_vformat(&value.manifest->arena, format, arguments);
    va_end(arguments);
    const char *lookalike = syntax_lookalike(value.node->text);
    problem_add(&value.manifest->problems, value.line, "`%s`: `%.200s` %s%s%s", value.key->name,
                value.node->text, cause,
                !lookalike              ? ""
                : ends_with(cause, "?") ? " It holds "
                                        : ". It holds ",
                lookalike ?: "");
}

const char *value_text(Value value)
{
    static const char *const FOUND[] = {
        [NODE_NULL] = "nothing; give it a value or remove it",
        [NODE_LIST] = "a list; give one value, without [ ] or `-`",
        [NODE_MAPPING] = "a mapping; put quotes around text that holds `: ` or starts with {",
    };
    if (value.node->kind == NODE_SCALAR)
        return value.node->text;
    problem_add(&value.manifest->problems, value.line, "`%s` expected a value but found %s",
                value.key->name,
                equal(value.node->text, "~") ? "`~`, which is YAML's null; a home folder is `~/`"
                                             : FOUND[value.node->kind]);
    return NULL;
}

const char *value_numeral(Value value)
{
    scalar_check_decimal(value.node, &value.manifest->problems);
    return value_text(value);
}

void decode_each(Value value, Decoder *decode_item, void *field)
{
    if (value.node->kind == NODE_NULL && !equal(value.node->text, "~"))
        return;
    if (value.node->kind != NODE_LIST) {
        decode_item(value, field);
        return;
    }
    for_each(entry, value.node->entries)
        decode_item(
            (Value){value.manifest, value.key, entry->value, entry->value->line, value.table},
            field);
}

/* A text that fails its check is kept, so that it causes no second error as a missing one. */
void decode_text(Value value, void *field)
{
    const char *text = value_text(value);
    const char *fault = text && value.key->check ? value.key->check(text) : NULL;
    if (fault)
        value_reject(value, "%s", fault);
    *(Text *)field = (Text){text, value.line};
}

void decode_description(Value value, void *field)
{
    if (value.node->kind != NODE_NULL)
        decode_text(value, field);
}

static void add_text(Value value, void *field)
{
    Text text;
    decode_text(value, &text);
    if (text.text)
        list_add(&value.manifest->arena, (Texts *)field, text);
}

void decode_texts(Value value, void *field)
{
    ((Texts *)field)->line = value.line;
    if (value.node->kind == NODE_NULL && !equal(value.node->text, "~"))
        problem_add(&value.manifest->warnings, value.line,
                    "`%s` lists nothing; give it a value, or write [] to mean that",
                    value.key->name);
    decode_each(value, add_text, field);
}

void decode_command(Value value, void *field)
{
    const Texts *command = field;
    if (value.node->kind == NODE_SCALAR && strpbrk(value.node->text, " \t\n"))
        value_reject(value, "is one string, and Reach adds no shell to split it; write a list, "
                            "such as [./tool, --flag]");
    decode_texts(value, field);
    if (command->count ? !*command->items[0].text : !value.node->entries.count)
        problem_add(&value.manifest->problems, value.line,
                    "`%s` names no program; write a list, such as [./tool, --flag]",
                    value.key->name);
}

void decode_choice(Value value, void *field)
{
    const char *text = value_text(value);
    const Word *word = text ? word_find(value.key->words, text) : NULL;
    *(Choice *)field = (Choice){word ? word->value : CHOICE_INVALID, value.line};
    if (text && !word)
        value_reject(value, "is not known; %s",
                     word_advice(&value.manifest->arena, value.key->words, text));
}

void add_choice(Value value, void *field)
{
    Choice choice;
    decode_choice(value, &choice);
    list_add(&value.manifest->arena, (Choices *)field, choice);
}

void decode_limit(Value value, void *field)
{
    Amount *limit = field;
    const char *text = value_numeral(value);
    limit->line = value.line;
    if (text && strcasecmp(text, "none") != 0 &&
        !amount_parse(value.key->unit, text, &limit->value))
        value_reject(value, "is not %s; `none` lifts the limit", amount_example(value.key->unit));
}

void decode_amount(Value value, void *field)
{
    Amount *amount = field;
    Unit unit = value.key->unit;
    const char *text = value_numeral(value);
    bool may_be_zero = unit == UNIT_COST || unit == UNIT_SCORE;
    amount->line = value.line;
    if (text && !(may_be_zero && (equal(text, "0") || equal(text, "0.0"))) &&
        !amount_parse(unit, text, &amount->value))
        value_reject(value, "is not %s", amount_example(unit));
}

void decode_variables(Value value, void *field)
{
    if (value.node->kind == NODE_LIST || value.node->kind == NODE_SCALAR) {
        problem_add(&value.manifest->problems, value.line,
                    "`env` takes names and values, such as {MODE: live}; to hand on the caller's "
                    "variables, use `pass_env`");
        return;
    }
    for_each(entry, value.node->entries) {
        Value name = {value.manifest, value.key, entry->key, entry->key->line};
        const char *fault = check_variable(entry->key->text);
        if (!fault && entry->value->kind == NODE_NULL)
            fault = "has no value; write \"\" for an empty one";
        if (fault) {
            value_reject(name, "%s", fault);
            continue;
        }
        const char *text = value_text((Value){value.manifest, value.key, entry->value, name.line});
        list_add(&value.manifest->arena, (Variables *)field,
                 (Variable){entry->key->text, text, name.line});
    }
}

/* Capabilities and syscalls are named by their libraries. Both return NULL for a gap. */
typedef const char *NameOf(Arena *arena, int number);

static const char *capability_name(Arena *arena, int number)
{
    char *lower = allocated(cap_to_name(number));
    char *name = arena_copy(arena, lower);
    cap_free(lower);
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return name;
}

static const char *syscall_name(Arena *arena, int number)
{
    return syscall_name_of(arena, OWN_ARCHITECTURE, number);
}

static void reject_name(Value value, NameOf *name_of, int highest, const char *kind)
{
    SCOPED(arena_free) Arena arena = {0};
    Spelling spelling = {.typed = value.node->text};
    for (int number = 0; number <= highest && !value.manifest->problems.overflowed; number++) {
        const char *name = name_of(&arena, number);
        if (name)
            spelling_offer(&spelling, name);
    }
    value_reject(value, "is not a %s%s", kind,
                 spelling_advice(&arena, &spelling,
                                 "; `man 7 capabilities` and `man 2 syscalls` "
                                 "list the names"));
}

void add_capability(Value value, void *field)
{
    const char *text = value_text(value);
    cap_value_t number;
    if (text && isalpha((unsigned char)*text) && !strpbrk(text, " ,+-=") &&
        cap_from_name(text, &number) == 0)
        list_add(&value.manifest->arena, (Choices *)field, (Choice){number, value.line});
    else if (text)
        reject_name(value, capability_name, CAP_LAST_CAP, "capability");
}

void add_syscall(Value value, void *field)
{
    const char *text = value_text(value);
    int number = text ? syscall_number_of(text) : -1;
    if (number >= 0)
        list_add(&value.manifest->arena, (Choices *)field, (Choice){number, value.line});
    else if (text)
        reject_name(value, syscall_name, HIGHEST_SYSCALL, "syscall of this architecture");
}

void decode_schema(Value value, void *field)
{
    Manifest *manifest = value.manifest;
    Schema *schema = field;
    *schema = schema_load(value.node, value.line, &manifest->problems, &manifest->warnings);
    json_array_append_new(manifest->schemas, schema->root);
}

const char *check_version(const char *text)
{
    if (equal(text, "1.0") || equal(text, "1"))
        return NULL;
    return "is not a format that this Reach reads; write \"1.0\", or upgrade Reach";
}

const char *check_name(const char *text)
{
    if (!*text || strlen(text) > LONGEST_NAME)
        return "is not a name; use 1 to 128 bytes";
    for (const char *at = text; *at; at++)
        if (isascii(*at) && !isalnum((unsigned char)*at) && (at == text || !strchr(".-", *at)) &&
            *at != '_')
            return "is not a name; use letters, digits and `_`, and after the first also `-` and "
                   "`.`";
    return syntax_lookalike(text) ? "is not a name" : NULL;
}

/* A name that callers choose, so that it may hold nearly anything. */
const char *check_label(const char *text)
{
    if (!*text || strpbrk(text, ",*") || syntax_lookalike(text))
        return "is not one name; write a list, such as [a, b], and no wildcard";
    return NULL;
}

const char *after_variable(const char *path, const char *variable)
{
    size_t length = strlen(variable);
    if (strncmp(path, variable, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length;
}

/* What is refused here would otherwise be taken letter for letter, and match nothing. */
static const char *check_path_start(const char *text)
{
    if (!*text || strlen(text) >= PATH_MAX)
        return "is not a path; use 1 to 4095 bytes";
    if ((*text == '$' || *text == '~') && !after_variable(text, "~") &&
        !after_variable(text, "$CWD") && !after_variable(text, "$SCRATCH"))
        return "does not expand: only ~/, $CWD and $SCRATCH do; start with ./ to mean this very "
               "name";
    if (starts_with(text, "\u201c") || starts_with(text, "\u2018") || starts_with(text, "\u00a0") ||
        ends_with(text, "\u00a0") || strstr(text, "\uff0c.") || strstr(text, "\uff0c/") ||
        strstr(text, "\uff0c "))
        return "is unlikely to be the path that was meant";
    if (starts_with(text, ".\\") || starts_with(text, "..\\"))
        return "has Windows separators; write them as /";
    return NULL;
}

const char *check_path(const char *text)
{
    if (strchr(text, '*'))
        return "has a `*`, which only `deny`, `read_only` and `watch` take; name the folder, which "
               "covers all beneath it";
    return check_path_start(text);
}

const char *check_pattern(const char *text)
{
    const char *any_depth = strstr(text, "**");
    const char *glob = strchr(text, '*');
    while (glob && glob > text && glob[-1] != '/')
        glob--;
    if (glob &&
        (strpbrk(glob, "?[{,\\\n\t") || strstr(glob, "//") || strstr(glob, "/./") ||
         strstr(glob, "/../") || strstr(glob, " *") || strstr(glob, " ./") || ends_with(glob, " ")))
        return "would not match what it seems to; * is the only wildcard, and each pattern needs "
               "an item of its own";
    if (!any_depth && *text == '*')
        return "is ambiguous; start with **/ for any depth, or with ./ for the manifest's folder";
    if (!any_depth)
        return check_path_start(text);
    const char *tail = any_depth + 2;
    const char *second = strstr(tail, "**");
    bool is_whole_name = (any_depth == text || any_depth[-1] == '/') && (!*tail || *tail == '/');
    if (!is_whole_name || strchr(text, '*') != any_depth || (second && !equal(second - 1, "/**")) ||
        (any_depth == text && strlen(tail) < 2))
        return "is not a pattern; write **/name, FOLDER/**/name or FOLDER/*.ext";
    return check_path_start(text);
}

const char *check_pattern_or_exception(const char *text)
{
    return check_pattern(text + (*text == '!'));
}

const char *check_address_target(const char *text)
{
    if (fnmatch("+([0-9a-f])[.:]*([0-9a-f.:])/+([0-9])?(:*)", text, FNM_EXTMATCH) == 0)
        return "is a network; write it with a wildcard, as in 10.0.*";
    if (fnmatch("*[g-zG-Z]*:+([0-9])", text, FNM_EXTMATCH | FNM_PATHNAME) == 0)
        return "names a host, and of connections only addresses are on record; give its URL, its "
               "address, or *:PORT. For a Redis key, put **/ in front";
    return NULL;
}

const char *check_target(const char *text)
{
    if (*text == '$')
        return "differs from call to call; give the path itself";
    if (check_address_target(text))
        return check_address_target(text);
    if (!*text || strstr(text, ", ") || syntax_lookalike(text))
        return "is not one path or address; write a list, such as [a, b]";
    return strchr(text, '/') && !starts_with(text, "*/") && !strstr(text, "://")
               ? check_pattern(text)
               : NULL;
}

const char *check_sha256(const char *text)
{
    return digest_parse(text, &(Digest){0}) ? NULL
                                            : "is not 64 hex digits; `sha256sum FILE` prints them";
}

const char *check_variable(const char *text)
{
    if (equal(text, "REACH_ID") || equal(text, "REACH_TOOL") || equal(text, "REACH_AGENT"))
        return "is set by Reach; remove it";
    bool is_valid = *text && !isdigit((unsigned char)*text);
    for (const char *at = text; *at; at++)
        is_valid = is_valid && (isalnum((unsigned char)*at) || *at == '_');
    return is_valid ? NULL : "is not a variable's name; use letters, digits and `_`";
}

const char *check_symbol(const char *text)
{
    if (!*text || strpbrk(text, ", ") || ends_with(text, "()") || syntax_lookalike(text))
        return "is not one function's name; write a list, such as [mail_send, \"db_*\"]";
    return NULL;
}
