#include "server/tool_list/listing.h"

#include <unistr.h>

#include "policy/gates/builtins.h"
#include "policy/gates/progress.h"
#include "server/tool_list/definitions.h"
#include "server/tool_list/ranking.h"
#include "state/folder.h"

static bool check_task(const char *task, Error *error)
{
    if (task && strlen(task) > LONGEST_TASK)
        return fail(error, REASON_USAGE,
                    "--task is longer than the limit of 16 KiB; give the request alone");
    return !task || !u8_check((const uint8_t *)task, strlen(task)) ||
           fail(error, REASON_USAGE, "--task is not UTF-8; give it as text in UTF-8");
}

static AvailableTools tools_for(const Admission *admission, Listing listing, Buffer *notes)
{
    Error refusal = {0};
    AvailableTools all = gates_available_tools(admission, &refusal);
    AvailableTools tools = {0};
    for_each(entry, all)
        if (!entry->tool->served.fault &&
            (entry->tool->run.command.count || !listing.only_runnable))
            list_add(admission->input.arena, &tools, *entry);
        else
            buffer_add_line(notes, "reach: %s is not offered, since %s", entry->tool->name.text,
                            entry->tool->served.fault ?: "it has no `command`; give it one");
    if (!all.count && refusal.reason != REASON_OK)
        buffer_add_line(notes, "reach: no tool is offered: %s", refusal.message);
    return tools;
}

static bool make_list(Admission *admission, Listing listing, ToolList *list, Buffer *notes,
                      Error *error)
{
    Store *store = admission->input.store;
    if (!check_task(listing.task, error) ||
        !state_folder_locate(admission->input.arena, store->state_folder, &store->state_folder,
                             error) ||
        !gates_identify(admission, error))
        return false;
    *list = (ToolList){admission->input.manifest, tools_for(admission, listing, notes),
                       listing.task != NULL};
    if (listing.form == LISTING_PROMPT && admission->who.session.id)
        list->progress =
            progress_summary(admission->input.arena,
                             store_keep(store, progress_json(store, admission->input.manifest,
                                                             &admission->who.session)));
    AvailableTools builtins =
        listing.has_builtins ? builtins_available(admission) : (AvailableTools){0};
    if (!store_works(store, error) ||
        (listing.task && !rank_tools(admission->input.manifest, store->state_folder, listing.task,
                                     &list->tools, error)))
        return false;
    for_each(entry, builtins)
        list_add(admission->input.arena, &list->tools, *entry);
    return true;
}

bool listing_print(const Host *host, Caller caller, const Request *request, Listing listing,
                   CallOutput *printed, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(store_free) Store store = {&arena, host->state_folder};
    SCOPED(admission_free)
    Admission admission = admission_begin(
        (GateInput){&arena, host->manifest, &store, request, caller, host->sidecar});
    ToolList list;
    if (!make_list(&admission, listing, &list, &printed->notes, error))
        return false;
    list.waives_requests = host->allow_missing & 1U << PROMISE_REQUESTS;
    return tool_list_print(&list, listing.form, &printed->output) ||
           definitions_print(&list, listing.form, printed, error);
}
