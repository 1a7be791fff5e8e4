#include "output/call_output.h"

#include <errno.h>

#include "output/mcp_result.h"
#include "output/notes.h"

static void take_stream(Buffer *stream, Buffer *backlog, Body *body)
{
    if (backlog->size)
        buffer_add(backlog, body->text.data, body->text.size);
    buffer_move(stream, backlog->size ? backlog : &body->text);
}

CallOutput call_output_of(Result *result, OutputFormat form)
{
    CallOutput printed = {result_exit_status(result), result->id};
    if (form == PRINT_JSON) {
        result_add_json(&printed.output, result);
        return printed;
    }
    if (result->outcome.reason != REASON_OK || form == PRINT_PLAIN)
        notes_add(&printed.notes, result);
    if (form == PRINT_MCP) {
        mcp_result_add(&printed.output, result);
        return printed;
    }
    Reply *reply = &result->reply;
    take_stream(&printed.output, &reply->sent.backlogs[0], &reply->output);
    take_stream(&printed.errors, &reply->sent.backlogs[1], &reply->errors);
    if (reply->sent.failure && reply->sent.failure != EPIPE) {
        buffer_add_line(&printed.notes,
                        "reach: cannot write the output: %s; the call's Reach ID is %s",
                        strerror(reply->sent.failure), result->id.text);
        printed.exit_status = EXIT_REACH_FAILED;
        buffer_free(&printed.output);
    }
    return printed;
}

CallOutput call_output_of_failure(const char *tool, const Error *failure, OutputFormat form)
{
    SCOPED(result_free) Result result;
    result_begin(&result, &(Error){0});
    result.tool = tool;
    result.outcome = *failure;
    result.has_executed = failure->reason == REASON_OUTCOME_UNKNOWN;
    return call_output_of(&result, form);
}

void call_output_free(CallOutput *printed)
{
    buffer_free(&printed->output);
    buffer_free(&printed->errors);
    buffer_free(&printed->notes);
}
