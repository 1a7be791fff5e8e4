/* Which data sources a call can read, whether or not its tool names them. */
#include "plan/decide.h"
#include "plan/parts.h"

static bool reaches_path(const Plan *plan, const char *path)
{
    for_each(grant, plan->grants) {
        bool is_asked_for = grant->origin == ORIGIN_MANIFEST || grant->origin == ORIGIN_COMMAND;
        const char *common = path_within(path, grant->path)   ? path
                             : path_within(grant->path, path) ? grant->path
                                                              : NULL;
        if (is_asked_for && common && (grant->rights & RIGHT_READ) &&
            !plan_fence_at(plan, common, RIGHT_READ))
            return true;
    }
    return false;
}

/* `granted` is the plan's, and so is resolved. */
static bool overlap(const Plan *plan, const Endpoint *granted, const Endpoint *declared)
{
    if (granted->protocol != declared->protocol)
        return false;
    if (granted->protocol == PROTOCOL_UNIX)
        return equal(granted->name, *declared->name == '@'
                                        ? declared->name
                                        : resolve_text(plan, (Text){declared->name}) ?: "");
    if (granted->last_port < declared->first_port || declared->last_port < granted->first_port)
        return false;
    return declared->name
               ? granted->name && strcasecmp(granted->name, declared->name) == 0
               : address_in_range(&granted->address, &declared->address, declared->prefix) ||
                     address_in_range(&declared->address, &granted->address, granted->prefix);
}

bool plan_reaches(const Plan *plan, const Source *source)
{
    for_each(text, source->paths) {
        const char *path = resolve_text(plan, *text);
        if (path && reaches_path(plan, path))
            return true;
    }
    for_each(declared, source->endpoints)
        for_each(granted, plan->connects)
            if (overlap(plan, granted, declared))
                return true;
    return false;
}
