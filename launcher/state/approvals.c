#include "state/approvals.h"

#include "base/clock.h"

const Word APPROVAL_WORDS[] = {
    {"pending", APPROVAL_PENDING},
    {"approved", APPROVAL_APPROVED},
    {"denied", APPROVAL_DENIED},
    {"used", APPROVAL_USED},
    {"cancelled", APPROVAL_CANCELLED},
    {"expired", APPROVAL_EXPIRED},
    {0},
};

json_t *approval_json(const Approval *approval)
{
    json_t *object = json_pack("{ss ss ss ss}", "approval_id", approval->id, "state",
                               word_name(APPROVAL_WORDS, (int)approval->state), "asked",
                               timestamp_of(approval->asked_ms).text, "expires",
                               timestamp_of(approval->expires_ms).text);
    json_object_update(object, approval->request);
    json_object_update(object, approval->decision);
    return object;
}

bool approval_is_extension(const Approval *approval)
{
    return equal(json_text_at(approval->request, "kind"), "extension");
}
