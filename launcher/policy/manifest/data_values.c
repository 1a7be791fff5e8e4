#include "policy/manifest/data_values.h"

#include "base/strings.h"
#include "policy/manifest/decode.h"
#include "policy/manifest/values.h"
#include "policy/yaml/syntax.h"

enum {
    HIGHEST_EXIT_STATUS = 255
};

static bool is_mapping(Value value, const char *example)
{
    if (value.node->kind != NODE_MAPPING)
        problem_add(&value.manifest->problems, value.line,
                    "`%s` takes names and values, such as %s", value.key->name, example);
    return value.node->kind == NODE_MAPPING;
}

void decode_masks(Value value, void *field)
{
    if (!is_mapping(value, "{customer.phone: middle}"))
        return;
    for_each(entry, value.node->entries) {
        int line = entry->key->line;
        Mask mask;
        decode_text(
            (Value){value.manifest, &(Key){.name = "mask", .check = check_field}, entry->key, line},
            &mask.field);
        decode_choice((Value){value.manifest, value.key, entry->value, line}, &mask.kind);
        if (mask.field.text)
            list_add(&value.manifest->arena, (Masks *)field, mask);
    }
}

/* Anything else may be the secret itself, which no message must quote. */
static bool is_origin(const Node *node)
{
    if (node->kind != NODE_MAPPING || node->entries.count != 1)
        return false;
    const Entry *entry = node->entries.items;
    return strcasecmp(entry->key->text, "env") == 0
               ? !check_variable(entry->value->text)
               : strcasecmp(entry->key->text, "file") == 0 ||
                     strcasecmp(entry->key->text, "command") == 0;
}

void decode_secrets(Value value, void *field)
{
    if (!is_mapping(value, "{API_KEY: {file: ./secrets/api}}"))
        return;
    for_each(entry, value.node->entries) {
        Secret secret = {entry->key->line, entry->key->text};
        const char *fault = check_variable(secret.name);
        if (is_origin(entry->value))
            decode_section(
                (Value){value.manifest, value.key, entry->value, secret.line, value.table},
                &secret);
        if (fault)
            value_reject((Value){value.manifest, value.key, entry->key, secret.line}, "%s", fault);
        else if (!is_origin(entry->value))
            problem_add(&value.manifest->problems, secret.line,
                        "the secret %s needs one origin, and never its value; write {file: PATH}, "
                        "{env: NAME} or {command: [...]}",
                        secret.name);
        else
            list_add(&value.manifest->arena, (Secrets *)field, secret);
    }
}

void add_exit_status(Value value, void *field)
{
    const char *text = value_numeral(value);
    uint64_t status;
    if (text && amount_parse(UNIT_COUNT, text, &status) && status <= HIGHEST_EXIT_STATUS)
        list_add(&value.manifest->arena, (Choices *)field, (Choice){(int)status, value.line});
    else if (text)
        value_reject(value, "is not the exit status of a failure; use 1 to 255");
}

void decode_ratio(Value value, void *field)
{
    const char *text = value_text(value);
    Amount *ratio = field;
    ratio->line = value.line;
    if (text && (!amount_parse(UNIT_COST, text, &ratio->value) || ratio->value > 1000))
        value_reject(value, "is not a share above 0 and up to 1, such as 0.6");
}

/* A ratio that may be 0. */
void decode_share(Value value, void *field)
{
    const char *text = value_text(value);
    *(Amount *)field = (Amount){0, value.line};
    if (text && !(*text == '0' && !text[strspn(text, "0.")]))
        decode_ratio(value, field);
}

/* What is refused here would be taken letter for letter, and so would mask nothing. */
const char *check_field(const char *text)
{
    if (strlen(text) > LONGEST_FIELD)
        return "is longer than the limit of 256 bytes; list an object above it";
    if (!*text || *text == '.' || ends_with(text, ".") || strstr(text, "..") ||
        strpbrk(text, "*[],") || starts_with(text, "$.") || strstr(text, " -") ||
        strstr(text, ". ") || syntax_lookalike(text))
        return "is not one field's path; write names with dots between, such as items.sku, which "
               "goes through lists by itself and covers all beneath it";
    return NULL;
}

const char *check_redacted(const char *text)
{
    return strchr(text, '.') ? "is a path; give the last name alone, which holds at any depth"
                             : check_label(text);
}

const char *check_secret_file(const char *text)
{
    if (after_variable(text, "$CWD") || after_variable(text, "$SCRATCH"))
        return "differs from call to call; name the file from the manifest's folder, ~/ or /";
    return check_path(text);
}
