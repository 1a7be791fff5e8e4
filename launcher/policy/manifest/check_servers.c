/* Makes each tool of an MCP server an ordinary one, with the server's command and sandbox. */
#include "policy/manifest/checks.h"
#include "policy/manifest/remote.h"

enum {
    IDLE_TIMEOUT_MS = 10 * 60 * 1000
};

#define ADD_NEW(arena, to, from, is_same)                                                          \
    for_each(new, from) {                                                                          \
        bool is_known = false;                                                                     \
        for_each(old, to)                                                                          \
            is_known |= (is_same);                                                                 \
        if (!is_known)                                                                             \
            list_add(arena, &(to), *new);                                                          \
    }

static void add_texts(Arena *arena, Texts *to, Texts from)
{
    ADD_NEW(arena, *to, from, equal(old->text, new->text));
    to->line = to->line ?: from.line;
}

static void add_choices(Arena *arena, Choices *to, Choices from)
{
    ADD_NEW(arena, *to, from, old->value == new->value);
}

static void add_endpoints(Arena *arena, Endpoints *to, Endpoints from)
{
    ADD_NEW(arena, *to, from, equal(old->text, new->text));
}

static void add_secrets(Arena *arena, Secrets *to, Secrets from)
{
    ADD_NEW(arena, *to, from, equal(old->name, new->name));
}

static Amount *limit_at(Limits *limits, size_t index)
{
    Amount *all[] = {&limits->memory,  &limits->processes, &limits->cpu,
                     &limits->scratch, &limits->file_size, &limits->timeout};
    return index < COUNT(all) ? all[index] : NULL;
}

/* Lists grow, and what `to` has set stays. */
static void add_sandbox(Arena *arena, SandboxSettings *to, SandboxSettings from)
{
    add_texts(arena, &to->read, from.read);
    add_texts(arena, &to->write, from.write);
    add_texts(arena, &to->exec, from.exec);
    add_texts(arena, &to->deny, from.deny);
    add_texts(arena, &to->read_only, from.read_only);
    add_texts(arena, &to->pass_env, from.pass_env);
    add_endpoints(arena, &to->network, from.network);
    add_endpoints(arena, &to->listen, from.listen);
    add_choices(arena, &to->allow_missing, from.allow_missing);
    add_choices(arena, &to->capabilities, from.capabilities);
    add_choices(arena, &to->syscalls, from.syscalls);
    ADD_NEW(arena, to->env, from.env, equal(old->name, new->name));
    if (!to->system_programs.line && from.system_programs.line)
        to->system_programs = from.system_programs;
    if (!to->private_tmp.line)
        to->private_tmp = from.private_tmp;
    if (!to->user.text)
        to->user = from.user;
    Amount *limit;
    for (size_t i = 0; (limit = limit_at(&to->limits, i)); i++)
        *limit = limit->line ? *limit : *limit_at(&from.limits, i);
}

/* What the server may write, a tool that only reads may read. */
static void take_from(Arena *arena, Tool *tool, const McpServer *server)
{
    SandboxSettings given = server->sandbox;
    if (tool->level.value == LEVEL_READ || !tool->side_effect.value) {
        add_texts(arena, &tool->sandbox.read, given.read);
        given.read = given.write;
        given.write = (Texts){0};
    }
    add_sandbox(arena, &tool->sandbox, given);
    add_texts(arena, &tool->sources, server->sources);
    add_secrets(arena, &tool->run.secrets, server->run.secrets);
    tool->served.is_remote = server->url.text;
    tool->run.command = server->run.command;
    tool->run.sha256 = server->run.sha256;
    tool->run.cwd = server->run.cwd.text ? server->run.cwd : (Text){".", server->line};
    tool->run.stdin_mode = (Choice){STDIN_ARGS, server->line};
}

void check_server(Manifest *manifest, const DeclaredNames *known, McpServer *server)
{
    const McpServer *first =
        server->name.text ? manifest_server(manifest, server->name.text) : server;
    check_unique(manifest, "server", server->line, server->name, first == server ? 0 : first->line);
    check_names(manifest, server->sources, &known->sources);
    if (server->url.text)
        check_remote(manifest, server);
    else
        require_key(manifest, server->line, server->run.command.line, "a server", "command");
    amount_default(&server->idle_timeout, IDLE_TIMEOUT_MS);

    Tool *lister = &server->lister;
    const SandboxSettings *sandbox = &server->sandbox;
    *lister = (Tool){server->line, server->name, .served = {server->name, server->name},
                     .sandbox.system_programs.value = true};
    take_from(&manifest->arena, lister, server);
    lister->sandbox.capabilities = lister->sandbox.syscalls = (Choices){0};
    lister->side_effect.value = sandbox->network.count || sandbox->listen.count;
}

void adopt_server(Manifest *manifest, const Namespace *servers, Tool *tool)
{
    Served *served = &tool->served;
    const RunSettings *run = &tool->run;
    if (served->name.text && !served->server.text)
        problem_add(&manifest->problems, served->name.line,
                    "`server_tool` is a tool's name at a server; give the tool a `server` too");
    if (!served->server.text)
        return;
    check_names(manifest, (Texts){&served->server, 1}, servers);
    int own_line = run->command.line ?: run->sha256.line ?: run->cwd.line ?: run->stdin_mode.line;
    if (own_line)
        problem_add(&manifest->problems, own_line,
                    "the server says what runs for this tool; move this key there, or remove it");
    if (tool->repeats.retry.line)
        problem_add(&manifest->problems, tool->repeats.retry.line,
                    "Reach never sends a server the same call again; remove `retry`");
    served->name = served->name.text ? served->name : tool->name;
    const McpServer *server = manifest_server(manifest, served->server.text);
    if (server)
        take_from(&manifest->arena, tool, server);
}

static void check_agreement(Manifest *manifest, const Tool *all, const Tool *tool)
{
    int line = 0;
    for_each(own, tool->sandbox.env)
        for_each(other, all->sandbox.env)
            if (equal(own->name, other->name) && !equal(own->value ?: "", other->value ?: ""))
                line = own->line;
    for_each(own, tool->run.secrets)
        for_each(other, all->run.secrets)
            if (equal(own->name, other->name) && own->line != other->line)
                line = own->line;
    if (!equal(tool->sandbox.user.text ?: "", all->sandbox.user.text ?: "") ||
        tool->sandbox.system_programs.value != all->sandbox.system_programs.value ||
        tool->sandbox.private_tmp.value != all->sandbox.private_tmp.value ||
        tool->run.on_violation.value != all->run.on_violation.value ||
        tool->run.max_rows_changed.value != all->run.max_rows_changed.value)
        line = tool->line;
    if (line)
        problem_add(&manifest->problems, line,
                    "the tools of a shared server have one process, and so the same variables, "
                    "secrets, `user`, `system_programs`, `private_tmp`, `on_violation` and "
                    "`max_rows_changed`; set these alike, or on the server");
}

/* As a limit, 0 is none. */
static void raise_limits(Limits *to, Limits from)
{
    Amount *limit;
    for (size_t i = 0; (limit = limit_at(to, i)); i++)
        if (limit_at(&from, i)->value - 1 > limit->value - 1)
            *limit = *limit_at(&from, i);
}

static bool is_of(const Tool *tool, const McpServer *server)
{
    return tool_is_served(tool) && equal(tool->served.server.text, server->name.text);
}

/* Each of its tools can then do all that any can, and every gate and hint is to know that. Only
 * whether a call needs approval, and its timeout, stay the tool's own. */
void share_server(Manifest *manifest, const McpServer *server)
{
    Arena *arena = &manifest->arena;
    Tool all = {.sandbox.system_programs.value = true};
    Limits limits = {0};
    if (!server->shared.value || !server->name.text || manifest->problems.list.count)
        return;
    for_each(tool, manifest->tools) {
        if (!is_of(tool, server))
            continue;
        limits = all.line ? limits : tool_limits(tool);
        raise_limits(&limits, tool_limits(tool));
        if (!all.line)
            all.run = (RunSettings){.on_violation = tool->run.on_violation,
                                    .max_rows_changed = tool->run.max_rows_changed};
        all.line = tool->line;
        add_sandbox(arena, &all.sandbox, tool->sandbox);
        add_texts(arena, &all.sources, tool->sources);
        add_secrets(arena, &all.run.secrets, tool->run.secrets);
        all.level = tool->level.value > all.level.value ? tool->level : all.level;
        all.side_effect = tool->side_effect.value ? tool->side_effect : all.side_effect;
    }
    for_each(tool, manifest->tools) {
        if (!is_of(tool, server))
            continue;
        check_agreement(manifest, &all, tool);
        limits.timeout = (Amount){tool_limits(tool).timeout.value,
                                  tool->sandbox.limits.timeout.line ?: tool->line};
        tool->sandbox = all.sandbox;
        tool->sandbox.limits = limits;
        tool->sources = all.sources;
        tool->run.secrets = (Secrets){0};
        add_secrets(arena, &tool->run.secrets, all.run.secrets);
        tool->level = all.level;
        tool->side_effect = all.side_effect;
        tool->served.is_shared = true;
    }
}
