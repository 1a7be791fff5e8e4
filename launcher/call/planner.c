#include "call/planner.h"

#include <sys/prctl.h>

#include "base/path.h"
#include "call/closed_paths.h"
#include "call/secrets.h"
#include "call/sql_reader.h"
#include "policy/gates/gate.h"
#include "policy/plan/encoding.h"
#include "policy/plan/make.h"
#include "sandbox/monitor/planner.h"

/* A request is a row of strings, each ended by a NUL: these, then three for each withheld source,
 * and then the caller's command. */
enum {
    FIELD_DIGEST,
    FIELD_TOOL_NAME,
    FIELD_ID,
    FIELD_LAYOUT,
    FIELD_FINDS_FILES,
    FIELD_CALLER,
    FIELD_AGENT_NAME,
    FIELD_ARGUMENTS,
    FIELD_WITHHELD_COUNT,
    FIXED_FIELDS,
};

static bool is_privileged(const Tool *tool)
{
    return tool->level.value == LEVEL_ADMIN || tool->sandbox.user.text;
}

static void write_request(const PlanInput *input, Bytes arguments, Buffer *request)
{
    SCOPED(arena_free) Arena arena = {0};
    Strings fields = {0};
    const char *fixed[FIXED_FIELDS] = {
        input->manifest->digest.hex,
        input->tool->name.text,
        input->id,
        input->layout == LAYOUT_SHARED ? "shared" : "",
        input->finds_named_files ? "finds" : "",
        arena_format(&arena, "%u", input->request.sidecar.caller),
        input->request.agent ?: "",
        arguments.data ? arena_format(&arena, "=%.*s", (int)arguments.size, arguments.data) : "",
        arena_format(&arena, "%zu", input->withheld.count),
    };
    for (size_t i = 0; i < COUNT(fixed); i++)
        list_add(&arena, &fields, fixed[i]);
    for_each(withheld, input->withheld) {
        list_add(&arena, &fields, withheld->source->name.text);
        list_add(&arena, &fields, withheld->by);
        list_add(&arena, &fields, arena_format(&arena, "%d", withheld->line));
    }
    for_each(word, input->request.command)
        list_add(&arena, &fields, *word);
    for_each(field, fields)
        buffer_add(request, *field, strlen(*field) + 1);
}

/* Whether the tools' user may see more at that path than the server does. */
static bool is_beyond_server(const Account *tools, const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) < 0)
        return path && errno == EACCES;
    bool is_theirs = status.st_uid == tools->uid || status.st_gid == tools->gid;
    for_each(group, tools->groups)
        is_theirs |= status.st_gid == *group;
    return is_theirs;
}

static bool reaches_beyond_server(const Plan *plan)
{
    bool does = is_beyond_server(&plan->account, plan->program_file);
    for_each(grant, plan->grants)
        does = does || ((grant->origin == ORIGIN_MANIFEST || grant->origin == ORIGIN_COMMAND) &&
                        is_beyond_server(&plan->account, grant->path));
    for_each(rule, plan->deny_rules)
        does = does || (rule->is_declared && is_beyond_server(&plan->account, rule->pattern.root));
    return does;
}

/* A plan has to know each file that its tool can get to, and a tool that writes can hide files from
 * the server by their mode. */
bool plan_for_sidecar(SandboxLink *sandbox, Plan *plan, Arena *arena, const PlanInput *input,
                      Bytes arguments, Error *error)
{
    const Tool *tool = input->tool;
    if (!is_privileged(tool) && !tool->sandbox.write.count && !sandbox->has_plan) {
        PlanInput own = *input;
        own.closed = closed_paths_of_server(sandbox->monitor);
        if (plan_make(plan, arena, &own, error) && !reaches_beyond_server(plan))
            return true;
        plan_free(plan);
    }
    SCOPED(buffer_free) Buffer request = {0};
    write_request(input, arguments, &request);
    return sandbox_ask_planner(sandbox, is_privileged(tool) ? PLAN_PRIVILEGED : PLAN_AS_TOOLS_USER,
                               (Bytes){request.data, request.size}, arena, plan, error);
}

bool planner_read_request(Arena *arena, Bytes request, PlanInput *input, Bytes *arguments)
{
    Strings all = {0};
    request.data = arena_slice(arena, request.data, request.size); /* which ends in a NUL */
    for (const char *at = request.data; at < request.data + request.size; at += strlen(at) + 1)
        list_add(arena, &all, at);
    const char **fields = all.items;
    if (all.count < FIXED_FIELDS || !equal(fields[FIELD_DIGEST], input->manifest->digest.hex) ||
        !is_reach_id(fields[FIELD_ID]) ||
        !(input->tool = manifest_tool(input->manifest, fields[FIELD_TOOL_NAME])))
        return false;
    input->id = fields[FIELD_ID];
    input->layout = *fields[FIELD_LAYOUT] ? LAYOUT_SHARED : LAYOUT_NAMESPACES;
    input->finds_named_files = *fields[FIELD_FINDS_FILES];
    input->request.sidecar.caller = (uid_t)strtoul(fields[FIELD_CALLER], NULL, 10);
    input->request.agent = *fields[FIELD_AGENT_NAME] ? fields[FIELD_AGENT_NAME] : NULL;
    input->request.has_arguments = *fields[FIELD_ARGUMENTS];
    *arguments = (Bytes){0};
    if (input->request.has_arguments)
        *arguments = (Bytes){arena_copy(arena, fields[FIELD_ARGUMENTS] + 1),
                             strlen(fields[FIELD_ARGUMENTS] + 1)};
    size_t next = FIXED_FIELDS;
    for (size_t left = strtoul(fields[FIELD_WITHHELD_COUNT], NULL, 10); left; left--, next += 3) {
        const Source *source =
            next + 3 <= all.count ? manifest_source(input->manifest, fields[next]) : NULL;
        if (!source)
            return false;
        list_add(
            arena, &input->withheld,
            (WithheldSource){source, fields[next + 1], (int)strtol(fields[next + 2], NULL, 10)});
    }
    for (; next < all.count; next++)
        list_add(arena, &input->request.command, fields[next]);
    return true;
}

/* Only the gates that need no state: who may call, and how often, is the server's to say. */
static bool make_checked_plan(Arena *arena, PlanInput input, Bytes arguments, Message *reply)
{
    const Request request = {input.tool->name.text, arguments, input.request.command,
                             .is_trial = true};
    Store store = {arena};
    SCOPED(admission_free)
    Admission admission =
        admission_begin((GateInput){arena, input.manifest, &store, &request, caller_same_user(),
                                    .reach_id = input.id, .sql_reader = sql_reader_of(NULL)});
    if (tool_is_served(input.tool)) /* whose plan has nothing of the arguments */
        admission.arguments.exact = json_object();
    else if (!gates_screen(&admission, &reply->error) ||
             !gate_spelling(&input.tool->input_schema, admission.arguments.given, &reply->error))
        return false;
    input.arguments = admission.arguments.exact;
    input.arguments_text = admission.arguments.text;
    input.shown_arguments = admission.redaction.shown_arguments;
    SCOPED(plan_free) Plan plan = {0};
    SCOPED(buffer_free) Buffer bytes = {0};
    if (!plan_make(&plan, arena, &input, &reply->error))
        return false;
    plan_encode(&plan, &bytes);
    reply->data =
        (Bytes){memcpy(arena_alloc(arena, bytes.size), bytes.data, bytes.size), bytes.size};
    message_add_fd(reply, take_fd(&plan.pinned_fd));
    return true;
}

static void list_secret_files(Arena *arena, const Manifest *manifest, Message *reply)
{
    for_each(tool, manifest->tools)
        for_each(secret, tool->run.secrets)
            if (secret->file.text)
                list_add(arena, &reply->texts,
                         arena_copy(arena, secret_path(arena, manifest, secret)));
}

/* The one whose digest the request starts with, or else the oldest. Other planners read the same
 * copies, so each opens them anew. */
static bool find_manifest(Arena *arena, const Message *task, Bytes *text)
{
    for (size_t i = 0; i < task->fd_count; i++) {
        if (!read_file(arena, fd_path(task->fds[i]).text, MANIFEST_MAX_BYTES, text))
            return false;
        if (task->data.size < DIGEST_LENGTH ||
            !memcmp(task->data.data, digest_of(text->data, text->size).hex, DIGEST_LENGTH))
            break;
    }
    return task->fd_count;
}

static bool answer(Arena *arena, const Message *task, Message *reply)
{
    const MonitorSettings *settings = &task->settings;
    Error *error = &reply->error;
    SCOPED(manifest_free) Manifest manifest = {0};
    Account tools = monitor_tools_user(settings);
    tools.name = message_text(task, SETTING_TOOLS_USER);
    tools.home = message_text(task, SETTING_TOOLS_HOME);
    PlanInput input = {
        &manifest, .state_folder = message_text(task, SETTING_STATE_FOLDER),
        .closed = closed_paths_of_planner(),
        .request = {.allow_missing = settings->allow_missing,
                    .sidecar = {message_text(task, SETTING_SOCKET), .tool_account = &tools,
                                .server = settings->server.uid}}};
    Bytes text;
    Bytes arguments;
    if (!find_manifest(arena, task, &text))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "the monitor's planner cannot read its task: %m; raise the sidecar's limits");
    /* A symlink in the manifest's path may lead to another folder by now. */
    SCOPED_MEMORY char *folder = getcwd(NULL, 0);
    const char *file = message_text(task, SETTING_MANIFEST);
    if (!manifest_parse(&manifest, path_join(arena, folder ?: "/", path_name(file)), text.data,
                        text.size, error))
        return false;
    manifest.file = file;
    if (task->number == LIST_SECRET_FILES) {
        list_secret_files(arena, &manifest, reply);
        return true;
    }
    if (!planner_read_request(arena, task->data, &input, &arguments) ||
        is_privileged(input.tool) != (task->number == PLAN_PRIVILEGED))
        return fail(error, REASON_SIDECAR_UNAVAILABLE,
                    "the monitor's manifest has no such call, as after a reload; nothing ran, so "
                    "call again");
    return make_checked_plan(arena, input, arguments, reply);
}

int planner_main(void)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(message_free) Message task;
    SCOPED(message_free) Message reply = {MESSAGE_DONE};
    prctl(PR_SET_DUMPABLE, 0); /* its environment may hold secrets, and its user is a tool's */
    if (!message_receive(PLANNER_FD, &task))
        return EXIT_REACH_FAILED;
    if (!answer(&arena, &task, &reply))
        reply.kind = MESSAGE_FAILED;
    return message_send(PLANNER_FD, &reply) ? 0 : EXIT_REACH_FAILED;
}
