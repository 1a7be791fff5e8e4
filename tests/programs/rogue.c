/* A sidecar's server that has been taken over. It splits as `reach serve` does, and then asks its
 * own monitor for what no honest server would. It prints what the tool or the monitor says.
 *
 *   rogue run TOOL CHANGE [PATH]        the server's own plan, with one change
 *   rogue ask TOOL ARGUMENTS CHANGE [COMMAND...]   the planner's
 *   rogue secret PATH | reload FILE | clear CGROUP | scratch FOLDER
 */
#include <fcntl.h>

#include "base/path.h"
#include "call/planner.h"
#include "call/users.h"
#include "policy/plan/make.h"
#include "sandbox/host/privileges.h"
#include "sandbox/monitor/planner.h"
#include "server/socket/separation.h"

static ReachId id; /* with a tail that the tests know */
static Server server;
static Arena arena;
static Error error;
static SandboxLink sandbox = {&server.monitor, -1};

static PlanInput input_for(const char *tool)
{
    const SidecarSettings *sidecar = &server.host.sidecar;
    return (PlanInput){&server.manifest,
                       manifest_tool(&server.manifest, tool),
                       {.sidecar = {sidecar->socket, 1, sidecar->tool_account, sidecar->uid}},
                       json_object(),
                       id.text,
                       server.host.state_folder};
}

static void change_plan(Plan *plan, Strings *secrets, const char *change, const char *path)
{
    if (equal(change, "root"))
        plan->account = (Account){"root", 0, 0, .home = "/"};
    if (equal(change, "no-switch"))
        plan->account.name = plan->account.home = NULL;
    if (equal(change, "server"))
        plan->account.uid = getuid();
    if (equal(change, "group"))
        list_add(&arena, &plan->account.groups, 0);
    if (equal(change, "capability"))
        plan->capabilities = CAPABILITY(CAP_DAC_OVERRIDE);
    if (equal(change, "variable"))
        list_add(&arena, secrets, "BASH_ENV=/dev/stdin");
    if (equal(change, "argv"))
        plan->argv.items[plan->argv.count - 1] = "changed";
    if (equal(change, "cwd"))
        plan->cwd = path;
    if (equal(change, "scratch")) {
        plan->layout = LAYOUT_SHARED;
        plan->private_root = path;
    }
}

/* It records nothing, and takes each refusal for a violation. */
static bool carry_out(const Plan *plan, Strings secrets)
{
    const int streams[] = {-1, -1, -1};
    Launch launch = {id, ENFORCER_LANDLOCK};
    Protections protections;
    if (sandbox_launch(&sandbox, (SandboxInput){launch, plan, streams, secrets}, &arena,
                       &protections, &error) != MESSAGE_STARTED)
        return false;
    message_send(sandbox.socket, &(Message){MESSAGE_GO});
    for (;;) {
        SCOPED(message_free) Message message;
        if (!message_receive(sandbox.socket, &message) || message.kind == MESSAGE_ENDED)
            return true;
        if (message.kind == MESSAGE_FAILED) {
            error = message.error;
            return false;
        }
        if (message.kind == MESSAGE_ATTEMPT)
            message_send(sandbox.socket, &(Message){MESSAGE_VERDICT});
    }
}

static bool call(char **argv, bool asks)
{
    PlanInput input = input_for(argv[0]);
    Plan plan = {0};
    Strings secrets = {0};
    for (char **word = argv + 3; asks && *word; word++)
        list_add(&arena, &input.request.command, *word);
    if (!(asks ? plan_for_sidecar(&sandbox, &plan, &arena, &input,
                                  (Bytes){argv[1], strlen(argv[1])}, &error)
               : plan_make(&plan, &arena, &input, &error)))
        return false;
    change_plan(&plan, &secrets, argv[asks ? 2 : 1], argv[2]);
    if (equal(argv[2] ?: "", "argv"))
        sandbox.has_plan = false; /* so that its own is sent as well */
    bool has_run = carry_out(&plan, secrets);
    sandbox_close(&sandbox, true);
    sandbox_clear_away(&sandbox, &plan);
    return has_run;
}

static bool ask_monitor(const char *what, const char *path)
{
    Manifest forged = {0};
    if (equal(what, "reload"))
        return manifest_load(&forged, path, &error) &&
               server_share_manifest(&server, &forged, &error);
    const char *texts[] = {id.text, path};
    bool is_secret = equal(what, "secret");
    Message message = {is_secret              ? MESSAGE_OPEN_SECRET
                       : equal(what, "clear") ? MESSAGE_CLEAR_ABANDONED
                                              : MESSAGE_REMOVE_SCRATCH,
                       .texts = {texts + is_secret, COUNT(texts) - is_secret}};
    Bytes content;
    if (!monitor_ask(&server.monitor, &message, &error))
        return false;
    if (message.fd_count && read_to_end(&arena, message.fds[0], KIB, &content))
        puts(content.data);
    return true;
}

int main(int argc, char **argv)
{
    json_setup();
    if (argc == 2 && equal(argv[1], PLANNER_ARGUMENT))
        return planner_main();
    snprintf(id.text, sizeof id.text, "%08x-89ab-7def-8123-%.12s", (unsigned)getpid(),
             getenv("ID_TAIL") ?: "456789abcdef");
    Manifest manifest = {0};
    Account tools;
    Host host = {.sidecar = {"/nonexistent/socket", .tool_account = &tools}};
    bool is_done =
        argc > 2 && manifest_load(&manifest, getenv("REACH_MANIFEST"), &error) &&
        sidecar_user_find(&arena, SIDECAR_TOOLS, &tools, &error) &&
        server_open(&server, &manifest, host, &error) && sidecar_separate(&server, &error) &&
        chdir(server.manifest.folder) == 0 &&
        (equal(argv[1], "run") || equal(argv[1], "ask") ? call(argv + 2, equal(argv[1], "ask"))
                                                        : ask_monitor(argv[1], argv[2]));
    if (!is_done)
        printf("refused: %s\n", error.message);
    fflush(stdout);
    server_close(&server);
    _exit(!is_done);
}
