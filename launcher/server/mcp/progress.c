/* Tells a client that its call is alive, so that its own time limit does not end it. */
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "server/mcp/internal.h"

enum {
    REPORT_EVERY_MS = 5000
};

/* MCP wants each value above the last. A step this small leaves room for the tool's own numbers. */
#define SMALLEST_STEP 1e-6
#define MOST_UNREAD MIB

static double next_value(const TaskProgress *progress)
{
    return progress->has_begun ? progress->value + MAX(SMALLEST_STEP, fabs(progress->value) * 1e-15)
                               : 0;
}

static void notify(Mcp *mcp, TaskProgress *progress, double value, const char *message)
{
    progress->due_ms = monotonic_us() / 1000 + REPORT_EVERY_MS;
    if (mcp->stdio.output.size > MOST_UNREAD || !isfinite(value))
        return;
    progress->value = value;
    progress->has_begun = true;
    json_t *total =
        progress->total > 0 && progress->total >= value ? json_real(progress->total) : NULL;
    send_message(mcp, json_pack("{ss s{sO sf so* ss*}}", "method", "notifications/progress",
                                "params", "progressToken", progress->token, "progress", value,
                                "total", total, "message", message));
}

static const char *state_of(const Task *task)
{
    if (task->state == TASK_QUEUED)
        return "Waiting for its turn";
    if (task->state == TASK_ASKING)
        return "Waiting for the user's answer";
    return task->has_waited ? "Waiting for a person's approval, or running on it" : "Running";
}

void task_progress_begin(Task *task, json_t *token)
{
    if (!json_is_string(token) && !json_is_number(token))
        return;
    task->progress = (TaskProgress){json_incref(token), monotonic_us() / 1000 + REPORT_EVERY_MS};
    task->request.wants_progress = true;
}

void task_progress_pass_on(Mcp *mcp, Task *task, const json_t *event)
{
    TaskProgress *progress = &task->progress;
    double value = json_number_value(json_object_get(event, "progress"));
    if (!progress->token)
        return;
    progress->total = json_number_value(json_object_get(event, "total"));
    notify(mcp, progress,
           !progress->has_begun || value > progress->value ? value : next_value(progress),
           json_string_at(event, "message"));
}

int task_progress_send_due(Mcp *mcp)
{
    uint64_t now_ms = monotonic_us() / 1000;
    uint64_t next_ms = UINT64_MAX;
    for (Task *task = mcp->tasks; task; task = task->next) {
        if (!task->progress.token || task->state == TASK_OVER)
            continue;
        if (task->progress.due_ms <= now_ms)
            notify(mcp, &task->progress, next_value(&task->progress), state_of(task));
        next_ms = MIN(next_ms, task->progress.due_ms);
    }
    return next_ms == UINT64_MAX ? -1 : (int)(next_ms - now_ms);
}
