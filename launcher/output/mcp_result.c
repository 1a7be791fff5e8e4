#include "output/mcp_result.h"

#include "base/units.h"
#include "output/measure.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unictype.h>
#include <unistr.h>

/* Clients limit a message's size, so larger output is not sent twice. */
#define LARGEST_TWICE MIB
/* The same once it is escaped. Its exact bytes may follow too. */
#define LARGEST_TWICE_ESCAPED (3 * MIB)
/* A tool that is refused so often complains as often, and the two ends of that say it all. */
#define MANY_REFUSALS 100
#define KEPT_END (2 * KIB)
#define MOST_NAMED_TOOLS 50

#define CORRECT_IT "Correct the arguments as the message says, and call again"
#define ASK_FOR_LESS "Ask for less in one call, or tell the user"
#define STOP "Make no more calls like this one, and tell the user"

/* Any other reason's explanation says so itself. */
static const char *const NEXT_STEPS[] = {
    [REASON_POLICY_DENIED] =
        "Do the task with the tools that you have, or tell the user what you lack",
    [REASON_OPERATION_MISMATCH] = "Use a tool that is meant for this operation, or tell the user",
    [REASON_VALUE_NOT_ALLOWED] = "Call again with a value that is allowed, or tell the user",
    [REASON_RATE_LIMITED] = STOP,
    [REASON_QUOTA_EXCEEDED] = "Finish with what you have, and tell the user",
    [REASON_CIRCUIT_OPEN] = STOP,
    [REASON_ENTITY_LOCKED] =
        "Wait for the other call, and look at what it did before you try again",
    [REASON_IDEMPOTENCY_CONFLICT] = "Use a new key only if this is really a new action",
    [REASON_APPROVAL_INVALID] = "Tell the user, and look for no other way to do this",
    [REASON_TOKEN_INVALID] = "Stop, and ask whoever gave you the task for a new token",
    [REASON_TOOL_NOT_REGISTERED] = "Call one of your tools, by its exact name",
    [REASON_SCHEMA_MISMATCH] = CORRECT_IT,
    [REASON_COMMAND_MISMATCH] = CORRECT_IT,
    [REASON_UNDECLARED_ACCESS] = "Keep to what the tool may touch, or tell the user what it lacks",
    [REASON_MEMORY_LIMIT] = ASK_FOR_LESS,
    [REASON_PROCESS_LIMIT] = ASK_FOR_LESS,
    [REASON_SCRATCH_LIMIT] = ASK_FOR_LESS,
    [REASON_FILE_SIZE_LIMIT] = ASK_FOR_LESS,
    [REASON_TIMEOUT] = ASK_FOR_LESS,
    [REASON_CHILDREN_KILLED] = "Leave nothing running in the background, or tell the user",
    [REASON_OUTPUT_MISMATCH] = STOP,
    [REASON_USAGE] = CORRECT_IT,
};

static const char *const SHOWN_FIELDS[] = {
    "reach_id",          "status",     "reason",        "executed",    "exit_code",
    "truncated",         "total_rows", "retry_after_s", "approval_id", "fallback_action",
    "original_reach_id", "server",
};

/* A message gives the cause, and after a semicolon the remedy, which may be for a person. */
static const char *cause_of(Arena *arena, const char *message)
{
    return arena_slice(arena, message, strcspn(message, ";"));
}

static const char *explanation(Arena *arena, const Result *result)
{
    const Error *outcome = &result->outcome;
    if (result->is_builtin && error_is_denial(outcome))
        return outcome->message;
    switch (outcome->reason) {
    case REASON_REQUIRES_APPROVAL:
        return "This call waits for a person. Tell the user; once it is approved, make the "
               "identical call again";
    case REASON_TOOL_NOT_REGISTERED:
        return "There is no such tool; use one of those listed";
    case REASON_OUTCOME_UNKNOWN:
        return "Nobody knows whether this has had its effect; do not repeat it, and tell the user";
    case REASON_SIDECAR_UNAVAILABLE:
        return "The server is not available, and nothing ran; try again later, or tell the user";
    case REASON_TOOL_CHANGED:
        return "This tool is not as a person has accepted it, and cannot be used; tell the user";
    case REASON_SERVER_FAILED:
        return "The tool's server has failed, and is started again for the next call; try once "
               "more, "
               "or give the user the Reach ID";
    case REASON_OK:
    case REASON_USAGE:
    case REASON_OUTPUT_TOO_LARGE:
        return outcome->message;
    case REASON_POLICY_DENIED:
    case REASON_COMMAND_MISMATCH:
        return cause_of(arena, outcome->message);
    default:
        return error_is_denial(outcome) ? outcome->message
               : equal(reason_info(outcome->reason)->status, "violation")
                   ? cause_of(arena, outcome->message)
                   : "The call could not be carried out; give the user its Reach ID";
    }
}

/* It says what is allowed, and the tool may have kept it to itself. */
static const char *with_guards_answer(Arena *arena, const Result *result, const char *message)
{
    for_each(event, result->events.of[EVENT_VIOLATION])
        if (event->answer)
            return arena_join(
                arena, message, ". ",
                arena_format(arena, "The tool was told: %.*s",
                             (int)strlen(event->answer) - ends_with(event->answer, "."),
                             event->answer));
    return message;
}

static const char *message_for(Arena *arena, const Result *result)
{
    const char *message = with_guards_answer(arena, result, explanation(arena, result));
    const char *name = error_name(&result->outcome);
    if (result->original_id && (equal(name, REPLAYED) || equal(name, CACHED)) &&
        !strstr(message, result->original_id))
        message =
            arena_format(arena, "The tool did not run again: this is the result of the call %s%s%s",
                         result->original_id, *message ? ". " : "", message);
    int status = result_exit_status(result);
    const char *more = "";
    if (result->outcome.reason == REASON_OK && status)
        more = result->server ? "The tool has reported an error"
                              : arena_format(arena, "The tool failed with exit status %d", status);
    else if (status && result->has_executed && result->has_ending)
        more = "The tool has run, so any side effect of it may have happened";
    return *more ? arena_join(arena, message, ". ", more) : message;
}

static const char *next_step(const Result *result)
{
    const Error *outcome = &result->outcome;
    if (result->next_step)
        return result->next_step;
    if (outcome->retry_after_ms)
        return "Wait for `retry_after_s` seconds before you make this call again";
    return (size_t)outcome->reason < COUNT(NEXT_STEPS) ? NEXT_STEPS[outcome->reason] : NULL;
}

static const char *tools_sentence(Arena *arena, Strings tools)
{
    const char *names = "";
    for (size_t i = 0; i < tools.count && i < MOST_NAMED_TOOLS; i++)
        names = arena_join(arena, names, ", ", tools.items[i]);
    if (tools.count > MOST_NAMED_TOOLS)
        names = arena_format(arena, "%s and %zu more", names, tools.count - MOST_NAMED_TOOLS);
    return tools.count ? arena_format(arena, "Your tools: %s.", names) : "You have no tools.";
}

static const char *note_for(Arena *arena, const Result *result, const char *message)
{
    const Error *outcome = &result->outcome;
    const char *note = arena_format(arena, "%s (%s): %s.", reason_info(outcome->reason)->status,
                                    error_name(outcome), message);
    if (next_step(result))
        note = arena_format(arena, "%s\nNext: %s.", note, next_step(result));
    if (outcome->retry_after_ms)
        note = arena_format(arena, "%s\nretry_after_s: %" PRIu64, note,
                            (outcome->retry_after_ms + 999) / 1000);
    if (result->lists_tools)
        note = arena_format(arena, "%s\n%s", note, tools_sentence(arena, result->available_tools));
    if (result->fallback_action)
        note = arena_format(arena, "%s\nInstead: %s", note, result->fallback_action);
    if (outcome->reason == REASON_REQUIRES_APPROVAL && result->approval_id)
        note = arena_format(arena, "%s\nApproval ID %s", note, result->approval_id);
    return arena_format(arena, "%s\nReach ID %s", note, result->id.text);
}

static void add_text(json_t *content, json_t *text)
{
    json_array_append_new(content, json_pack("{ss so}", "type", "text", "text", text));
}

/* A model's API refuses a block of text that is empty, or all white space. */
static bool is_blank(const Buffer *text)
{
    for (size_t at = 0; at < text->size;) {
        ucs4_t character;
        at += (size_t)u8_mbtouc(&character, (const uint8_t *)text->data + at, text->size - at);
        if (!uc_is_property_white_space(character) && !uc_is_cntrl(character) &&
            character != 0xfeff)
            return false;
    }
    return true;
}

/* False where standard error goes back whole. */
static bool shorten_errors(const Result *result, Buffer *shortened)
{
    const Buffer *errors = &result->reply.errors.text;
    uint64_t refusals = 0;
    for_each(event, result->events.of[EVENT_VIOLATION])
        refusals += event->count;
    if (refusals <= MANY_REFUSALS || errors->size <= 4 * KEPT_END)
        return false;
    const char *end = errors->data + errors->size;
    const char *head = memrchr(errors->data, '\n', KEPT_END) ?: errors->data + KEPT_END;
    const char *tail = memchr(end - KEPT_END, '\n', KEPT_END - 1) ?: end - KEPT_END;
    buffer_add(shortened, errors->data, (size_t)(head - errors->data) + 1);
    buffer_add_line(shortened,
                    "reach: %td bytes are left out here, since the tool was refused over %d times",
                    tail - head, MANY_REFUSALS);
    buffer_add(shortened, tail + 1, (size_t)(end - tail) - 1);
    return true;
}

static json_t *content_of(Arena *arena, const Result *result, const Buffer *errors,
                          const char *message)
{
    const Buffer *output = &result->reply.output.text;
    json_t *content = json_array();
    SCOPED_JSON json_t *attachments = result_attachments(result);
    if (!is_blank(output))
        add_text(content, json_output(output->data, output->size));
    else if (output->size)
        add_text(content, json_string("The tool's output is blank."));
    else if (!result_exit_status(result) && !attachments)
        add_text(content, json_string("The call succeeded, with no output."));
    json_array_extend(content, attachments);
    if (errors->size) {
        SCOPED(buffer_free) Buffer text = {0};
        buffer_add_text(&text, "Standard error:\n");
        buffer_add(&text, errors->data, errors->size);
        add_text(content, json_output(text.data, text.size));
    }
    if (*message)
        add_text(content, json_name(note_for(arena, result, message)));
    return content;
}

static bool fits_twice(const Buffer *output, const Buffer *errors)
{
    uint64_t room = LARGEST_TWICE_ESCAPED;
    return output->size + errors->size <= LARGEST_TWICE &&
           take_escaped(output, &room) == output->size &&
           take_escaped(errors, &room) == errors->size;
}

static void add_structured(Buffer *line, Arena *arena, const Result *result, const Buffer *errors,
                           const char *message)
{
    const Buffer *output = &result->reply.output.text;
    bool fits = fits_twice(output, errors);
    SCOPED_JSON json_t *summary = result_summary(result);
    SCOPED_JSON json_t *object = json_object();
    for (size_t i = 0; i < COUNT(SHOWN_FIELDS); i++)
        json_object_set(object, SHOWN_FIELDS[i], json_object_get(summary, SHOWN_FIELDS[i]));
    if (fits)
        result_add_exact_bytes(result, object);
    else if (!body_is_utf8(&result->reply.output) || !body_is_utf8(&result->reply.errors))
        json_object_set_new(object, "invalid_utf8", json_true());
    if (errors != &result->reply.errors.text) {
        json_object_set_new(object, "truncated", json_true());
        json_object_del(object, "stderr_base64");
    }
    if (!fits)
        message = arena_join(arena, message, ". ",
                             "The output is large, and so only in `content`, as text");
    if (*message)
        json_object_set_new(object, "message", json_name(message));
    if (next_step(result))
        json_object_set_new(object, "next_step", json_string(next_step(result)));
    Strings tools = result->available_tools;
    tools.count = MIN(tools.count, MOST_NAMED_TOOLS);
    if (result->lists_tools)
        json_object_set_new(object, "available_tools", json_names(tools));
    if (fits && errors->size)
        json_object_set_new(object, "stderr", json_output(errors->data, errors->size));
    if (fits && result_has_json(result)) {
        result_add_with_json(line, result, object);
        return;
    }
    if (fits && output->size)
        json_object_set_new(object, "stdout", json_output(output->data, output->size));
    SCOPED_MEMORY char *text = json_line(object);
    buffer_add_text(line, text);
}

void mcp_result_add(Buffer *line, const Result *result)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *message = message_for(&arena, result);
    SCOPED(buffer_free) Buffer shortened = {0};
    const Buffer *errors =
        shorten_errors(result, &shortened) ? &shortened : &result->reply.errors.text;
    SCOPED_JSON json_t *rest =
        json_pack("{so sb}", "content", content_of(&arena, result, errors, message), "isError",
                  result_exit_status(result) != 0);
    SCOPED_MEMORY char *text = json_line(rest);
    buffer_add(line, text, strlen(text) - 1);
    buffer_add_text(line, ",\"structuredContent\":");
    add_structured(line, &arena, result, errors, message);
    buffer_add_text(line, "}\n");
}

json_t *mcp_result_schema(json_t *of_output)
{
    return json_pack("{ss s{s{ss} s{ss} s{ss} s{ss} so} s[sss]}", "type", "object", "properties",
                     "reach_id", "type", "string", "status", "type", "string", "reason", "type",
                     "string", "truncated", "type", "boolean", "result", of_output, "required",
                     "reach_id", "status", "reason");
}
