#include "call/closed_paths.h"

#include "sandbox/monitor/planner.h"

/* A planner has no link, but a socket of its own. */
static bool ask(MonitorLink *link, Message *message)
{
    if (link)
        return monitor_ask(link, message, &(Error){0});
    return message_send(PLANNER_FD, message) && message_receive(PLANNER_FD, message) &&
           message->kind == MESSAGE_DONE;
}

static bool resolve(void *link, Arena *arena, const char *path, Resolved *found)
{
    SCOPED(message_free) Message message = {MESSAGE_RESOLVE, true, .texts = TEXTS(path)};
    return ask(link, &message) && message_resolved(&message, arena, found);
}

static int open_settings(const char *path)
{
    SCOPED(message_free) Message message = {MESSAGE_OPEN_SETTINGS, .texts = TEXTS(path)};
    return ask(NULL, &message) ? message_take_fd(&message, 0) : -1;
}

ClosedPaths closed_paths_of_server(MonitorLink *monitor)
{
    return (ClosedPaths){monitor, resolve};
}

ClosedPaths closed_paths_of_planner(void)
{
    return (ClosedPaths){NULL, resolve, open_settings};
}
