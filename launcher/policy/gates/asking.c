#include "policy/gates/asking.h"

#include "base/helper.h"

bool approval_notify(const Manifest *manifest, const Approval *approval, Error *error)
{
    if (!manifest->approvals.notify.count)
        return true;
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_JSON json_t *request = approval_json(approval);
    SCOPED_MEMORY char *json = json_line(request);
    Helper notify = {texts_strings(&arena, manifest->approvals.notify), manifest->folder,
                     arena_format(&arena, "%s\n", json)};
    for_each(tool, manifest->tools)
        for_each(secret, tool->run.secrets)
            if (secret->variable.text)
                list_add(&arena, &notify.withheld, secret->variable.text);
    const char *fault = helper_run(&arena, notify);
    return !fault || fail(error, REASON_EXEC_FAILED,
                          "Nobody has been told, since `approvals.notify` %s", fault);
}

bool approval_await(const char *state_folder, const char *id, Pause pause)
{
    while (pause_take(&pause)) {
        SCOPED(arena_free) Arena arena = {0};
        SCOPED(store_free) Store store = {&arena, state_folder};
        if (approval_by_id(&store, id).state != APPROVAL_PENDING)
            return true;
    }
    return false;
}
