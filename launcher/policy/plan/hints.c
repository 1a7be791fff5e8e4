/* The change to the manifest that would allow a refused attempt. */
#include <fcntl.h>
#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/manifest/url.h"
#include "policy/plan/attempt.h"
#include "policy/plan/databases.h"
#include "policy/plan/sites.h"

/* A folder with one of these names, or holding one of these files, is a whole runtime. */
#define RUNTIME_NAMES ".@(pyenv|nvm|rbenv|asdf|volta|sdkman|rustup|bun|deno)"
static const char *const RUNTIME_MARKS[] = {"pyvenv.cfg", "conda-meta",  "bin/node", "bin/java",
                                            "bin/go",     "bin/python3", "bin/ruby"};

const char *runtime_holding(Arena *arena, const char *path)
{
    const char *nearest = NULL;
    for (; *path == '/' && strchr(path + 1, '/') && !equal(path, "/usr/local");
         path = path_parent(arena, path)) {
        if (fnmatch(RUNTIME_NAMES, path_name(path), FNM_EXTMATCH) == 0)
            return path;
        for (size_t i = 0; i < COUNT(RUNTIME_MARKS) && !nearest; i++)
            if (faccessat(AT_FDCWD, path_join(arena, path, RUNTIME_MARKS[i]), F_OK,
                          AT_SYMLINK_NOFOLLOW) == 0 &&
                !equal(path, getenv("HOME") ?: ""))
                nearest = path;
    }
    return nearest;
}

/* As a YAML list takes it. */
static const char *quoted(Arena *arena, const char *path)
{
    if (!strpbrk(path, " ,:#[]{}'\"\\"))
        return path;
    SCOPED_JSON json_t *string = json_name(path);
    SCOPED_MEMORY char *text = json_line(string);
    return arena_copy(arena, text);
}

/* One line for the runtime and, where it is a virtual environment, the Python behind it. */
static const char *runtime_hint(Arena *arena, const Plan *plan, const char *target)
{
    const char *runtime = runtime_holding(arena, target);
    if (!runtime)
        return NULL;
    const char *own = plan->program ? runtime_holding(arena, plan->program) : NULL;
    const char *python = path_resolve(arena, path_join(arena, runtime, "bin/python")).path;
    const char *needed[] = {own ? path_resolve(arena, own).path : NULL, runtime,
                            runtime_holding(arena, python)};
    Strings listed = {0};
    const char *line = "";
    for (size_t i = 0; i < COUNT(needed); i++)
        if (needed[i] && !strings_contain(listed, needed[i]) &&
            !plan_decide(plan, needed[i], RIGHTS_RUN).is_allowed) {
            list_add(arena, &listed, needed[i]);
            line = arena_join(arena, line, ", ", quoted(arena, needed[i]));
        }
    return *line ? arena_format(arena,
                                "its runtime lies outside the system's folders: add `exec: "
                                "[%s]` to its sandbox",
                                line)
                 : NULL;
}

static const char *database_hint(Arena *arena, const Plan *plan, const Attempt *attempt)
{
    const char *database = database_beside(arena, attempt->target) ?: attempt->target;
    if (attempt->operation != OPERATION_WRITE ||
        !plan_decide(plan, database, RIGHT_READ).is_allowed || !database_kind_at(database))
        return NULL;
    const char *folder = path_parent(arena, database);
    if (plan_decide(plan, database, RIGHT_WRITE).is_allowed)
        return arena_format(arena,
                            "SQLite keeps side files beside a database: grant the folder, "
                            "%s, in sandbox.write",
                            folder);
    return arena_format(arena,
                        "this tool may only query the database: open it read-only (mode=ro, or "
                        "-readonly), or to change it make this a write tool with %s in "
                        "sandbox.write",
                        folder);
}

static const char *write_hint(Arena *arena, const Plan *plan, const Attempt *attempt)
{
    const char *folder = path_parent(arena, attempt->target);
    bool needs_folder = attempt->rights & (RIGHT_NAME | RIGHT_SOCKET);
    const char *hint =
        arena_format(arena, "%sadd %s to sandbox.write",
                     plan->declared.level == LEVEL_READ ? "declare permission_level: write, and "
                     : !plan->declared.has_side_effect  ? "declare side_effect: true, and "
                                                        : "",
                     needs_folder ? folder : attempt->target);
    if (equal(folder, "/tmp") || equal(attempt->target, "/tmp"))
        return arena_format(arena,
                            "for temporary files use $TMPDIR, or set sandbox.private_tmp: "
                            "true; for the host's /tmp, %s",
                            hint);
    if (path_below(folder, "/tmp") && !plan->declared.has_private_tmp)
        return arena_format(arena, "%s (for temporary files, sandbox.private_tmp: true is enough)",
                            hint);
    return hint;
}

static const char *exec_hint(Arena *arena, const Plan *plan, const char *target)
{
    if (path_within(target, plan->scratch))
        return "a grant to write is no grant to run: add $SCRATCH to sandbox.exec";
    const Grant *readable = plan_decide(plan, target, RIGHT_READ).grant;
    bool is_system =
        readable && readable->origin == ORIGIN_SYSTEM && !plan->declared.has_system_programs;
    return arena_format(arena, "add %s to sandbox.exec%s", target,
                        is_system ? ", or set sandbox.system_programs: true" : "");
}

static const char *file_hint(Arena *arena, const Plan *plan, const Attempt *attempt)
{
    const char *special = database_hint(arena, plan, attempt);
    if (!special && attempt->operation != OPERATION_WRITE)
        special = runtime_hint(arena, plan, attempt->target);
    if (special)
        return special;
    if (attempt->operation == OPERATION_WRITE)
        return write_hint(arena, plan, attempt);
    if (attempt->operation == OPERATION_EXEC)
        return exec_hint(arena, plan, attempt->target);
    bool is_tmp =
        equal(attempt->target, "/tmp") || equal(path_parent(arena, attempt->target), "/tmp");
    return arena_format(arena, "add %s to sandbox.read, or to the paths of one of its sources%s",
                        attempt->target,
                        is_tmp ? "; sandbox.private_tmp: true gives it an empty /tmp instead" : "");
}

static const char *peer_hint(Arena *arena, const Plan *plan, const Attempt *attempt)
{
    static const char *const PREFIXES[] = {
        [PROTOCOL_TCP] = "", [PROTOCOL_UDP] = "udp:", [PROTOCOL_UNIX] = "unix:"};
    const Peer *peer = attempt->peer;
    const char *endpoint =
        arena_format(arena, "\"%s%s\"", PREFIXES[peer->protocol], attempt->target);
    const char *first = plan->declared.has_side_effect ? "" : "declare side_effect: true, and ";
    if (attempt->operation == OPERATION_LISTEN)
        return arena_format(arena, "%sadd %s to sandbox.listen; a port of * covers any", first,
                            endpoint);
    if (plan->withheld_endpoints)
        return arena_format(arena, "%s; if this is none of its endpoints, declare %s",
                            plan->withheld_endpoints, endpoint);
    if (peer->port == DNS_PORT)
        return "it asked a name server in a way that Reach does not answer: add each host that it "
               "needs as NAME:PORT to the endpoints of a source, or to sandbox.network, and Reach "
               "resolves it beforehand";
    bool has_scheme = peer->protocol == PROTOCOL_UNIX
                          ? postgres_socket_port(peer->path)
                          : peer->protocol == PROTOCOL_TCP && service_of_port(peer->port).scheme;
    return arena_format(
        arena,
        "add %s to the endpoints of one of its sources if it only queries "
        "there%s; else %sadd it to sandbox.network",
        endpoint, has_scheme ? "" : ", written as a postgres://, redis:// or http:// URL", first);
}

const char *attempt_hint(Arena *arena, const Plan *plan, const Attempt *attempt)
{
    const DenyRule *deny_rule = attempt->deny_rule;
    if (attempt->advice)
        return attempt->advice;
    if (deny_rule && !deny_rule->is_declared)
        return arena_format(arena, "no grant can allow this: %s", deny_rule->why);
    if (deny_rule)
        return arena_format(arena, "%s forbids it for %s, and beats every grant: see %s:%d",
                            deny_rule->why, pattern_text(arena, &deny_rule->pattern),
                            plan->declared.manifest, deny_rule->line);
    if (attempt->peer)
        return peer_hint(arena, plan, attempt);
    if (attempt->operation == OPERATION_SIGNAL)
        return "no grant can allow this: a tool may signal only the processes of its own call";
    if (attempt->operation == OPERATION_SYSCALL)
        return arena_format(
            arena, "%sadd %s to sandbox.syscalls",
            plan->declared.level == LEVEL_ADMIN ? "" : "declare permission_level: admin, and ",
            attempt->target);
    return file_hint(arena, plan, attempt);
}
