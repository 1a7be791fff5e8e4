#include "policy/gates/request.h"

#include <unistr.h>

enum {
    LONGEST_NAME = 1024
};

const char *const NAME_KEYS[NAME_COUNT] = {"session",     "agent",      "user",    "role",
                                           "environment", "request_id", "chain_id"};

void names_add_to(json_t *object, const CallerNames *names, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (names->all[i])
            json_object_set_new(object, NAME_KEYS[i], json_name(names->all[i]));
}

PlanRequest request_for_plan(const Request *request)
{
    return (PlanRequest){.command = request->command,
                         .has_arguments = request->arguments.data,
                         .agent = request->names.agent,
                         .is_trial = request->is_trial};
}

bool check_stored_text(const char *what, const char *text, Error *error)
{
    if (strlen(text) > LONGEST_NAME)
        return fail(error, REASON_USAGE, "%s is longer than the limit of %d bytes; shorten it",
                    what, LONGEST_NAME);
    return (*text && !u8_check((const uint8_t *)text, strlen(text))) ||
           fail(error, REASON_USAGE, "%s is %s; give it as text in UTF-8", what,
                *text ? "not UTF-8" : "empty");
}
