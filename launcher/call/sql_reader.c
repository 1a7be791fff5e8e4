#include "call/sql_reader.h"

#include <poll.h>
#include <sys/wait.h>

#include "policy/plan/account.h"
#include "sandbox/monitor/planner.h"

/* Returns whether the tool names a user that this host has. If it lacks one, the plan says so. */
static bool find_user(const Tool *tool, UserIds *ids)
{
    SCOPED(arena_free) Arena arena = {0};
    Account account;
    if (!account_find(&arena, tool->sandbox.user, "", &account, &(Error){0}) || !account.name)
        return false;
    *ids = (UserIds){account.uid, account.gid};
    for_each(group, account.groups)
        if (ids->group_count < MOST_GROUPS)
            ids->groups[ids->group_count++] = *group;
    return true;
}

static int open_guard(MonitorLink *monitor, const Tool *tool, pid_t *child, Error *error)
{
    Message request = {MESSAGE_OPEN_GUARD};
    if (monitor) {
        request.number = monitor_trusts(&monitor->own) && find_user(tool, &request.settings.tools);
        return monitor_send(monitor, request, child, error);
    }
    SCOPED_FD int own = -1;
    SCOPED_FD int theirs = passing_pair(&own);
    message_add_fd(&request, theirs);
    return (theirs >= 0 && message_send(PLANNER_FD, &request)) || monitor_is_lost(error)
               ? take_fd(&own)
               : -1;
}

/* The guard ends itself when its time is up. This wait is for one that cannot. */
static json_t *await_answer(int guard, Error *error)
{
    SCOPED(message_free) Message reply = {0};
    struct pollfd event = {guard, POLLIN};
    bool has_replied = TEMP_FAILURE_RETRY(poll(&event, 1, 2 * SQL_PATIENCE_S * 1000)) > 0 &&
                       message_receive(guard, &reply);
    json_t *answer = has_replied && reply.kind == MESSAGE_DONE
                         ? json_loadb(reply.data.data, reply.data.size, 0, NULL)
                         : NULL;
    if (has_replied && reply.kind == MESSAGE_FAILED)
        *error = reply.error;
    else if (!answer)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "requests: the guard has ended, or has taken over %d s, before it had read the "
                  "call's SQL; send a simpler statement, or run reach-guard by hand to see what it "
                  "lacks",
                  SQL_PATIENCE_S);
    return answer;
}

static json_t *ask(void *monitor, const Tool *tool, const json_t *question, Error *error)
{
    pid_t child = 0;
    SCOPED_FD int guard = open_guard(monitor, tool, &child, error);
    if (guard < 0)
        return NULL;
    SCOPED_MEMORY char *text = json_line(question);
    message_send(guard, &(Message){MESSAGE_SQL, .data = {text, strlen(text)}});
    json_t *answer = await_answer(guard, error);
    if (child > 0 && (answer || kill(child, SIGKILL) == 0))
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return answer;
}

SqlReader sql_reader_of(MonitorLink *monitor)
{
    return (SqlReader){ask, monitor};
}
