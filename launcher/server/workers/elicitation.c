#include "server/workers/elicitation.h"

#include "audit/journal/decisions.h"
#include "base/buffer.h"
#include "base/value.h"

#define LONGEST_QUESTION (16 * KIB)

static const char *const SHOWN_FIELDS[] = {"arguments", "command", "why",         "agent",
                                           "user",      "role",    "environment", "session"};

json_t *elicitation_question(const char *state_folder, const char *approval_id)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(store_free) Store store = {&arena, state_folder};
    SCOPED(buffer_free) Buffer text = {0};
    Approval approval = approval_by_id(&store, approval_id);
    if (!approval.id || approval.state != APPROVAL_PENDING)
        return NULL;
    buffer_add_line(&text, "May %s run, once?", json_text_at(approval.request, "tool"));
    for (size_t i = 0; i < COUNT(SHOWN_FIELDS); i++) {
        const json_t *value = json_object_get(approval.request, SHOWN_FIELDS[i]);
        if (value)
            buffer_add_line(&text, "%s: %s", SHOWN_FIELDS[i], value_spelling(&arena, value));
    }
    return text.size > LONGEST_QUESTION ? NULL
                                        : json_pack("{ss so}", "approval_id", approval.id,
                                                    "message", json_output(text.data, text.size));
}

bool elicitation_record(const CallInput *input, UserAnswer verdict, Error *error)
{
    const Request *request = &input->request;
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(store_free)
    Store store = {&arena, input->host.state_folder, .mode = STORE_WRITES_DURABLY};
    Approval approval = approval_by_id(&store, request->approval);
    if (!approval.id || approval.state != APPROVAL_PENDING)
        return store_works(&store, error);
    bool approves = verdict == USER_APPROVES;
    approval.state = approves ? APPROVAL_APPROVED : APPROVAL_DENIED;
    approval.decision = store_keep(
        &store, decision_by(input->caller, request->names.user ?: "the MCP client's user",
                            "asked through the MCP client"));
    approval_save(&store, &approval);
    return decision_commit(
        &store, record_approval(input->caller, approves ? "approve" : "deny", &approval), error);
}
