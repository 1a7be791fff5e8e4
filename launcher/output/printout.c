#include "output/printout.h"

#include "output/model.h"
#include "output/notes.h"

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
    buffer_move(&printout.output, &result->reply.output.text);
    buffer_move(&printout.errors, &result->reply.errors.text);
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
