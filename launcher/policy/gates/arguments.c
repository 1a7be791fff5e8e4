/* The call's arguments are one JSON object, with no key twice. */
#include "policy/gates/checks.h"
#include "policy/gates/secret_names.h"
#include "policy/yaml/syntax.h"

static const char *remedy_for(Arena *arena, Bytes text, const json_error_t *fault)
{
    const char *lookalike = syntax_lookalike_at(text, (size_t)fault->position);
    if (strstr(fault->text, "control character"))
        return "inside quotes, write a tab as \\t and a line break as \\n";
    if (lookalike && !starts_with(lookalike, "a tab"))
        return arena_format(arena, "that is %s", lookalike);
    switch (json_error_code(fault)) {
    case json_error_duplicate_key:
        return "give each argument once";
    case json_error_numeric_overflow:
        return "send a number of that size as a string";
    case json_error_invalid_utf8:
        return "save them as UTF-8";
    default:
        return "write one object with plain double quotes, such as '{\"order_id\": \"1\"}', with "
               "no comma at its end, and true, false and null in small letters";
    }
}

bool gate_arguments(const GateInput *input, CallArguments *arguments, Redaction *redaction,
                    Error *error)
{
    Bytes text = input->request->arguments;
    json_error_t fault = {0};
    if (text.size > MAX_ARGUMENT_BYTES)
        return fail(error, REASON_USAGE,
                    "the arguments are larger than the limit of 1 MiB; send less");
    arguments->complete =
        text.data ? json_loadb(text.data, text.size,
                               JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault)
                  : json_object();
    arguments->given = json_incref(arguments->complete);
    bool is_too_deep = json_error_code(&fault) == json_error_stack_overflow ||
                       json_depth(arguments->complete) > MAX_ARGUMENT_DEPTH;
    redaction->has_unsought =
        (is_too_deep || !json_is_object(arguments->complete)) && mentions_secret_name(text.data);
    if (is_too_deep)
        return fail(error, REASON_USAGE,
                    "--args nests deeper than the limit of %d levels; flatten it",
                    MAX_ARGUMENT_DEPTH);
    char *quotation = strstr(fault.text, " near ");
    if (quotation && (input->manifest->redacted.count || redaction->has_unsought))
        *quotation = '\0';
    if (!arguments->complete)
        return fail(error, REASON_USAGE, "--args is not valid JSON: %s, at line %d, column %d; %s",
                    fault.text, fault.line, fault.column, remedy_for(input->arena, text, &fault));
    return json_is_object(arguments->complete) ||
           fail(error, REASON_USAGE,
                "--args is JSON but not an object; name each value, as in '{\"order_id\": \"1\"}'");
}
