#include "policy/plan/question.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/syscall_names.h"
#include "policy/manifest/endpoint.h"
#include "policy/manifest/url.h"
#include "policy/plan/planner.h"
#include "policy/plan/site_question.h"
#include "policy/plan/sites.h"
#include "policy/plan/syscalls.h"

static void refuse(const Planner *planner, Attempt attempt, PlanAnswer *answer)
{
    attempt.exe = planner->plan->program ?: "";
    *answer = (PlanAnswer){
        .is_probe = attempt_excuse(planner->plan, &attempt),
        .target = attempt.target,
        .why = attempt.deny_rule ? attempt.deny_rule->why : "nothing in its plan allows it",
        .hint = attempt_hint(planner->arena, planner->plan, &attempt),
        .line = attempt.deny_rule && attempt.deny_rule->line ? attempt.deny_rule->line
                                                             : planner->plan->declared.line,
    };
}

static Resolved resolve_typed(const Planner *planner, const char *text)
{
    Error ignored;
    const char *path = text;
    expand_prefix(planner, (Text){text}, &path, &ignored);
    if (path_within(path, "/proc/self") && fnmatch("/proc/self/@(cwd|root|exe|fd/*|..|*/..)", path,
                                                   FNM_EXTMATCH | FNM_LEADING_DIR) != 0)
        return (Resolved){path};
    return path_resolve(planner->arena, path_join(planner->arena, "/proc/self/cwd", path));
}

static void ask_file(const Planner *planner, Operation operation, const char *text,
                     PlanAnswer *answer)
{
    if (fnmatch(operation == OPERATION_READ ? "/dev/@(stdin|fd/0)"
                                            : "/dev/@(stdout|stderr|fd/[12])",
                text, FNM_EXTMATCH) == 0 &&
        operation != OPERATION_EXEC) {
        *answer = (PlanAnswer){true, false, text, "its own standard stream"};
        return;
    }
    bool is_searched = operation == OPERATION_EXEC && !strchr(text, '/');
    Resolved file =
        resolve_typed(planner, (is_searched ? find_program(planner, text) : NULL) ?: text);
    bool is_folder = !file.error && S_ISDIR(file.status.st_mode);
    unsigned rights = operation == OPERATION_EXEC   ? RIGHT_EXEC
                      : operation == OPERATION_READ ? (is_folder ? RIGHT_LIST : RIGHT_READ)
                      : file.error                  ? RIGHT_NAME
                                                    : RIGHT_WRITE;
    Verdict verdict = plan_decide(planner->plan, file.path, rights);
    verdict.deny_rule =
        plan_deny_on_links(planner->plan, file.spellings, rights) ?: verdict.deny_rule;
    if (verdict.is_allowed && !verdict.deny_rule)
        *answer =
            (PlanAnswer){true, false, file.path, verdict.grant->why, NULL, verdict.grant->line};
    else
        refuse(planner,
               (Attempt){operation, file.path, .rights = rights, .deny_rule = verdict.deny_rule},
               answer);
}

/* A name stands for the address that the plan has pinned for it. */
static bool address_of(const Endpoint *asked, Endpoints declared, Peer *peer)
{
    peer->address = asked->address;
    if (!asked->name ||
        (equal(asked->name, "localhost") && address_parse("127.0.0.1", &peer->address)))
        return true;
    for (int by_wildcard = false; by_wildcard <= true; by_wildcard++)
        for_each(known, declared)
            if (by_wildcard ? endpoint_has_name(known, asked->name)
                            : known->name && equal(known->name, asked->name)) {
                peer->address = known->address;
                return true;
            }
    return false;
}

static bool read_endpoint(Arena *arena, const char *text, Endpoint *asked, Error *error)
{
    bool is_bare_path = *text == '/' || *text == '@' || starts_with(text, "./");
    const char *fault =
        endpoint_parse(arena, is_bare_path ? arena_format(arena, "unix:%s", text) : text, asked);
    return (!fault && asked->first_port == asked->last_port &&
            (asked->name || asked->prefix == ADDRESS_BITS)) ||
           fail(error, REASON_USAGE, "`%.200s` %s", text,
                fault ?: "is a range; ask about one address and port");
}

/* Returns the peer that the endpoint stands for. */
static Peer ask_peer(const Planner *planner, Operation operation, Endpoint asked,
                     PlanAnswer *answer)
{
    const Plan *plan = planner->plan;
    Arena *arena = planner->arena;
    bool listens = operation == OPERATION_LISTEN;
    Peer peer = {asked.protocol, .port = asked.first_port};
    const DenyRule *deny_rule = NULL;
    bool is_known = true;
    if (asked.protocol != PROTOCOL_UNIX || !asked.name) {
        is_known = (listens && address_of(&asked, plan->listens, &peer)) ||
                   address_of(&asked, plan->connects, &peer);
    } else if (*(peer.path = asked.name) != '@') {
        peer.path = resolve_typed(planner, asked.name).path;
        Verdict verdict = plan_decide(plan, peer.path, listens ? RIGHT_SOCKET : RIGHT_READ);
        deny_rule = verdict.deny_rule;
        if (verdict.is_allowed && (listens || verdict.grant->origin == ORIGIN_PRIVATE)) {
            *answer =
                (PlanAnswer){true, false, peer.path, verdict.grant->why, NULL, verdict.grant->line};
            return peer;
        }
    }
    const char *target = is_known && !(asked.name && address_is_placeholder(&peer.address))
                             ? peer_text(arena, &peer)
                             : arena_format(arena, "%s:%u", asked.name, peer.port);
    const Endpoint *endpoint = deny_rule || !is_known ? NULL
                               : listens              ? endpoint_to_listen(plan, &peer)
                                                      : endpoint_for(plan->connects, &peer);
    if (endpoint)
        *answer = (PlanAnswer){true,   false,
                               target, arena_format(arena, "the endpoint %s", endpoint->text),
                               NULL,   endpoint->line};
    else
        refuse(planner, (Attempt){operation, target, .deny_rule = deny_rule, .peer = &peer},
               answer);
    if (!is_known && strings_contain(plan->unresolved_names, asked.name)) {
        answer->why = "its name does not resolve on this host";
        answer->hint = "check the name's spelling and the host's DNS";
    }
    return peer;
}

/* A table, a key or a path follows the URL of its server, which is all that a connection has. */
static bool ask_network(const Planner *planner, Operation operation, const char *text,
                        PlanAnswer *answer, Error *error)
{
    Arena *arena = planner->arena;
    bool is_request = operation == OPERATION_READ || operation == OPERATION_WRITE;
    RequestQuestion question = {.target.name = ""};
    Endpoint asked;
    const char *server = text;
    if (is_request || request_target_scheme(text) == SCHEME_HTTP) {
        request_target_parse(arena, text, &question.target);
        server = arena_format(arena, *question.target.database ? "%s/%s" : "%s",
                              question.target.server, question.target.database);
    }
    if (url_has_password(server))
        return fail(error, REASON_USAGE, "the URL has a password; take that out");
    if (!read_endpoint(arena, server, &asked, error))
        return false;
    question.service = asked.service;
    question.peer = ask_peer(planner, is_request ? OPERATION_CONNECT : operation, asked, answer);
    if (operation == OPERATION_LISTEN)
        return true;
    if (service_is_guarded(&asked.service))
        answer->target = text;
    if (answer->is_allowed && service_is_database(&asked.service))
        answer->rest = question;
    else if (answer->is_allowed)
        ask_site(arena, planner->plan,
                 equal(question.target.method ?: "", "CONNECT") ? OPERATION_CONNECT : operation,
                 &asked, &question, answer);
    else if (service_is_guarded(&asked.service) &&
             (!asked.name || !strings_contain(planner->plan->unresolved_names, asked.name)))
        answer->hint =
            arena_format(arena, "add \"%s\" to the endpoints of one of its sources", asked.text);
    return true;
}

static const char *why_listed(const Planner *planner, int number)
{
    for (const SyscallGroup *group = SYSCALL_GROUPS; group < SYSCALL_GROUPS + SYSCALL_GROUP_COUNT;
         group++)
        for (size_t i = 0; i < group->count; i++)
            if (group->numbers[i] == number && planner->plan->declared.level >= group->level)
                return arena_format(planner->arena, "the allow list, for %s", group->purpose);
    const Syscall *call = syscall_find(number);
    bool is_judged = call && call->action != ACTION_REFUSE && !call->needs_naming;
    for (size_t i = 0; i < SYSCALL_RULE_COUNT; i++)
        is_judged = is_judged ||
                    (SYSCALL_RULES[i].number == number && SYSCALL_RULES[i].answer != ANSWER_ABSENT);
    return is_judged ? "the allow list, depending on its arguments" : NULL;
}

static bool ask_syscall(const Planner *planner, const char *name, PlanAnswer *answer, Error *error)
{
    int number = syscall_number_of(name);
    if (number < 0)
        return fail(error, REASON_USAGE,
                    "`%.200s` is no syscall of this architecture; `man 2 syscalls` lists them",
                    name);
    *answer = (PlanAnswer){true, false, name, why_listed(planner, number)};
    for_each(named, planner->plan->declared.syscalls)
        if (named->value == number)
            *answer = (PlanAnswer){true, false, name, "sandbox.syscalls", NULL, named->line};
    if (!answer->why)
        refuse(planner, (Attempt){OPERATION_SYSCALL, name}, answer);
    return true;
}

bool plan_ask(Arena *arena, const Plan *plan, const Manifest *manifest, Operation operation,
              const char *target, PlanAnswer *answer, Error *error)
{
    Plan copy = *plan;
    const Planner *planner = &(Planner){&copy, arena, manifest};
    if (!*target)
        return fail(error, REASON_USAGE,
                    "the target is empty; give a path, an ADDRESS:PORT or a syscall's name");
    if (operation == OPERATION_CONNECT && target_is_look_up(target) &&
        !address_parse(target, &(Address){0})) {
        ask_look_up(arena, plan, target, answer);
        return true;
    }
    if (operation == OPERATION_CONNECT || operation == OPERATION_LISTEN ||
        ((operation == OPERATION_READ || operation == OPERATION_WRITE) &&
         request_target_scheme(target)))
        return ask_network(planner, operation, target, answer, error);
    if (operation == OPERATION_SYSCALL)
        return ask_syscall(planner, target, answer, error);
    if (operation == OPERATION_SIGNAL) /* no process that exists now is one of a later call's */
        refuse(planner, (Attempt){operation, target}, answer);
    else
        ask_file(planner, operation, target, answer);
    return true;
}
