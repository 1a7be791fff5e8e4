#include "call/standby.h"

#include <fcntl.h>
#include <poll.h>

#include "base/path.h"
#include "call/parts.h"
#include "watch/signals.h"

/* It goes through a call's own steps, under an ID that no call gets. */
struct Standby {
    Call call;
    Result result;
    int mounts;
    struct stat cwd;
};

static struct stat status_of_cwd(const Plan *plan)
{
    struct stat status = {0};
    stat(plan->cwd, &status); /* one in the scratch folder is not there yet */
    return status;
}

static bool get_ready(Standby *standby)
{
    Call *call = &standby->call;
    Error ignored;
    call->manifest = *call->request.loaded; /* which stays its owner's */
    call->admission.tool = manifest_tool(&call->manifest, call->request.tool);
    /* An order would have to wait for a look-up of the user, or for the program's hash. */
    const Tool *tool = call->admission.tool;
    if (tool->sandbox.user.text || tool->sha256.text || standby->mounts < 0)
        return false;
    open_journal(call);
    if (!journal_works(call, &ignored) || !make_plan(call, LAYOUT_NAMESPACES, &ignored) ||
        !plan_can_be_ahead(&call->plan))
        return false;
    standby->cwd = status_of_cwd(&call->plan);
    signals_block(&call->signals);
    bool is_ready = launch_ahead(call, &ignored);
    signals_restore(&call->signals);
    return is_ready;
}

Standby *standby_make(const Request *request)
{
    Standby *standby = allocate(sizeof *standby);
    standby->call = (Call){*request, &standby->result};
    standby->mounts = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    prepare_launch(&standby->call);
    standby->call.sandbox.is_ahead = true;
    if (!result_begin(&standby->result, &(Error){0}) || !get_ready(standby))
        standby_free(&standby);
    return standby;
}

int standby_mounts(const Standby *standby)
{
    return standby->mounts;
}

/* The keeper has nothing to say while all is well. */
static bool suits(const Standby *standby, const Call *call)
{
    const Call *ahead = &standby->call;
    struct pollfd news[] = {{standby->mounts, POLLPRI}, {ahead->sandbox.channel, POLLIN}};
    if (sandbox_is_hooked(&call->sandbox) ||
        !are_one_file(ahead->journal.folder, call->journal.folder) ||
        !plans_confine_alike(&ahead->plan, &call->plan))
        return false;
    struct stat cwd = status_of_cwd(&call->plan);
    return same_file(&cwd, &standby->cwd) && poll(news, COUNT(news), 0) == 0 &&
           monotonic_us() - standby->result.started_us < STANDBY_LIFE_MS * UINT64_C(1000);
}

/* Its processes end beside the call, which need not wait for that. */
void dismiss_standby(Call *call)
{
    if (call->request.standby) {
        Sandbox *sandbox = &call->request.standby->call.sandbox;
        sandbox_let_go(sandbox);
        close_fd(&sandbox->channel);
    }
    call->request.standby = NULL;
}

bool take_standby(Call *call)
{
    Standby *standby = call->request.standby;
    if (!standby || !suits(standby, call)) {
        dismiss_standby(call);
        return false;
    }
    call->request.standby = NULL;
    Call *ahead = &standby->call;
    sandbox_take_over(&call->sandbox, &ahead->sandbox);
    call->cgroup = ahead->cgroup;
    call->marker = ahead->marker;
    call->marker.id = call->result->id.text;
    ahead->marker.id = NULL;
    prepare_launch(ahead);
    return true;
}

void standby_free(Standby **standby)
{
    if (!*standby)
        return;
    Call *call = &(*standby)->call;
    marker_release(&call->marker, tear_down(call));
    plan_free(&call->plan);
    journal_close(&call->journal);
    close_fd(&(*standby)->mounts);
    result_free(&(*standby)->result);
    free(*standby);
    *standby = NULL;
}
