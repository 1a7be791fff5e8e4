#include "call/records.h"

#include "audit/journal/journal.h"
#include "base/text.h"
#include "policy/manifest/words.h"

enum {
    MAX_RECORDED_BYTES = 16 * 1024 /* of the arguments, and of the command */
};

static void add_arguments(json_t *record, CallFacts facts)
{
    json_t *arguments = facts.arguments;
    Bytes text = facts.request->arguments;
    if (!text.data)
        return;
    json_int_t size = (json_int_t)text.size;
    SCOPED_MEMORY char *shown = facts.hides_text && arguments ? json_line(arguments) : NULL;
    if (shown)
        text = (Bytes){shown, strlen(shown)};
    if (json_is_object(arguments) && text.size <= MAX_RECORDED_BYTES &&
        json_depth(arguments) <= MAX_ARGUMENT_DEPTH) {
        json_object_set(record, "arguments", arguments);
        return;
    }
    json_object_set_new(record, "arguments_bytes", json_integer(size));
    if (facts.hides_text && !shown)
        return;
    json_object_set_new(
        record, "arguments_text",
        json_output(text.data, text.size < MAX_RECORDED_BYTES ? text.size : MAX_RECORDED_BYTES));
    json_object_set_new(record, "arguments_sha256",
                        json_string(digest_of(text.data, text.size).hex));
}

static void add_command(json_t *record, Strings argv)
{
    SCOPED(arena_free) Arena arena = {0};
    json_t *command = json_array();
    size_t room = MAX_RECORDED_BYTES;
    for_each(argument, argv) {
        size_t length = strnlen(*argument, room);
        json_array_append_new(command, json_name(arena_slice(&arena, *argument, length)));
        if (length == room) {
            json_object_set_new(record, "command_truncated", json_true());
            break;
        }
        room -= length + 1;
    }
    json_object_set_new(record, "command", command);
}

static json_t *describe_call(const char *type, CallFacts facts)
{
    json_t *record = journal_record(type, facts.result->id.text);
    json_object_set_new(record, "tool", json_name(facts.result->tool));
    names_add_to(record, &facts.admission->who.names, 0, NAME_COUNT);
    json_object_update_new(record, caller_json(facts.admission->input.caller));
    json_object_update_new(record, json_pack("{ss*}", "traceparent", facts.request->traceparent));
    if (facts.request->is_trial)
        json_object_set_new(record, "trial", json_true());
    add_arguments(record, facts);
    json_object_update_new(record, admission_json(facts.admission));
    add_command(record, facts.command);
    if (facts.manifest && facts.manifest->file) {
        json_object_set_new(record, "manifest", json_name(facts.manifest->file));
        json_object_set_new(record, "manifest_sha256", json_string(facts.manifest->digest.hex));
    }
    return record;
}

json_t *record_start(CallFacts facts)
{
    const Plan *plan = facts.plan;
    json_t *record = describe_call("start", facts);
    json_object_update_new(
        record, json_pack("{so so ss sb sI ss so}", "program", json_name(plan->program), "cwd",
                          json_name(plan->cwd), "permission_level",
                          word_name(LEVEL_WORDS, facts.admission->tool->level.value), "side_effect",
                          facts.admission->tool->side_effect.value, "tool_uid",
                          (json_int_t)plan->account.uid, "enforcer", facts.result->enforcer,
                          "protections", protections_json(&facts.result->protections)));
    return record;
}

json_t *record_event(const Result *result, EventKind kind, const Event *event)
{
    json_t *record = journal_record("event", result->id.text);
    json_object_set_new(record, "kind", json_string(EVENT_NAMES[kind]));
    json_object_set_new(record, "event", event_json(event));
    return record;
}

json_t *record_request(const Result *result, const SentRequest *request)
{
    json_t *record = journal_record("event", result->id.text);
    json_object_set_new(record, "kind", json_string("request"));
    json_object_set_new(record, "event", request_json(request));
    return record;
}

json_t *record_end(const Result *result)
{
    json_t *record = journal_record("end", result->id.text);
    json_object_update_new(record, result_summary(result));
    reply_add_evidence(&result->reply, record);
    json_object_del(record, "protections");
    return record;
}

json_t *record_unstarted(CallFacts facts)
{
    const Reply *reply = &facts.result->reply;
    json_t *record = describe_call(reply->is_gathered                          ? "repeat"
                                   : facts.result->outcome.reason == REASON_OK ? "builtin"
                                                                               : "refusal",
                                   facts);
    json_object_update_new(record, result_summary(facts.result));
    reply_add_evidence(reply, record);
    if (facts.request->only_checks)
        json_object_set_new(record, "check", json_true());
    return record;
}
