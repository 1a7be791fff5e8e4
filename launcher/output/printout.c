#include "output/printout.h"

#include <errno.h>

#include "output/model.h"
#include "output/notes.h"

static void take_stream(Buffer *stream, Buffer *backlog, Body *body)
{
    if (backlog->size)
        buffer_add(backlog, body->text.data, body->text.size);
    buffer_move(stream, backlog->size ? backlog : &body->text);
}

Printout printout_of(Result *result, PrintForm form)
{
    Printout printout = {result_exit_status(result), result->id};
    if (form == PRINT_JSON) {
        result_add_json(&printout.output, result);
        return printout;
    }
    if (result->outcome.reason != REASON_OK || form == PRINT_PLAIN)
        notes_add(&printout.notes, result);
    if (form == PRINT_MCP) {
        model_add_result(&printout.output, result);
        return printout;
    }
    Reply *reply = &result->reply;
    take_stream(&printout.output, &reply->sent.backlogs[0], &reply->output);
    take_stream(&printout.errors, &reply->sent.backlogs[1], &reply->errors);
    if (reply->sent.failure && reply->sent.failure != EPIPE) {
        buffer_add_line(&printout.notes,
                        "reach: cannot write the output: %s; the call's Reach ID is %s",
                        strerror(reply->sent.failure), result->id.text);
        printout.exit_status = EXIT_REACH_FAILED;
        buffer_free(&printout.output);
    }
    return printout;
}

Printout printout_of_failure(const char *tool, const Error *failure, PrintForm form)
{
    SCOPED(result_free) Result result;
    result_begin(&result, &(Error){0});
    result.tool = tool;
    result.outcome = *failure;
    result.has_executed = failure->reason == REASON_OUTCOME_UNKNOWN;
    return printout_of(&result, form);
}

void printout_free(Printout *printout)
{
    buffer_free(&printout->output);
    buffer_free(&printout->errors);
    buffer_free(&printout->notes);
}
