/* reach approvals list, show, approve and deny */
#include "audit/journal/decisions.h"
#include "cli/show.h"
#include "cli/state_command.h"
#include "policy/gates/extension.h"

enum {
    LONGEST_PREVIEW = 60
};

static const char *const SHOWN_FIELDS[] = {
    "approval_id", "state",
    "kind",        "tool",
    "source",      "arguments",
    "command",     "files",
    "why",         "session",
    "agent",       "user",
    "role",        "environment",
    "token_chain", "request_id",
    "chain_id",    "uid",
    "reach_id",    "manifest",
    "asked",       "expires",
    "decided_by",  "decided_uid",
    "decided",     "decision_reason",
    "asked_by",    "outlasts_session",
    "tier",        "beyond_agent_rules",
};

static void print_summary(Arena *arena, const json_t *approval)
{
    const char *name = json_string_at(approval, "tool") ?: json_text_at(approval, "source");
    const json_t *arguments = json_object_get(approval, "arguments");
    SCOPED_MEMORY char *preview = json_line(
        json_object_size(arguments) ? arguments
                                    : json_object_get(approval, arguments ? "command" : "why"));
    print_line(stdout, "%-20s %-10s %-25s %-10s %s %s", json_text_at(approval, "approval_id"),
               json_text_at(approval, "state"), json_text_at(approval, "expires"),
               json_text_at(approval, "kind"), name,
               strlen(preview) > LONGEST_PREVIEW
                   ? arena_format(arena, "(%zu bytes: use `show`)", strlen(preview))
                   : preview);
}

static int list(Arena *arena, const Arguments *arguments)
{
    SCOPED(command_free) StateCommand command = {0};
    if (!command_open(&command, arena, arguments, STORE_READS))
        return command_fail(&command);
    Approvals approvals = approvals_list(&command.store, !option_value(arguments, "all"));
    bool as_json = option_value(arguments, "json");
    if (!store_commit(&command.store, &command.error))
        return command_fail(&command);
    if (!as_json && approvals.count)
        printf("%-20s %-10s %-25s %-10s %s\n", "approval_id", "state", "expires", "kind", "for");
    else if (!as_json)
        print_line(stderr, "reach: nothing waits in %s", command.store.location);
    for_each(approval, approvals) {
        SCOPED_JSON json_t *object = approval_json(approval);
        if (as_json)
            print_json(json_incref(object));
        else
            print_summary(arena, object);
    }
    return STATUS_FINE;
}

static bool find(StateCommand *command, Arena *arena, const Arguments *arguments, StoreMode mode,
                 Approval *approval)
{
    const char *id = arguments->operands.items[0];
    if (!command_open(command, arena, arguments, mode))
        return false;
    *approval = approval_by_id(&command->store, id);
    return approval->id ||
           fail(&command->error, REASON_USAGE,
                "there is no approval `%.80s` in %s; `reach approvals list --all` shows them", id,
                command->store.location);
}

static int show(Arena *arena, const Arguments *arguments)
{
    SCOPED(command_free) StateCommand command = {0};
    Approval approval;
    if (!find(&command, arena, arguments, STORE_READS, &approval) ||
        !store_commit(&command.store, &command.error))
        return command_fail(&command);
    SCOPED_JSON json_t *object = approval_json(&approval);
    if (option_value(arguments, "json")) {
        print_json(json_incref(object));
        return STATUS_FINE;
    }
    for (size_t i = 0; i < COUNT(SHOWN_FIELDS); i++)
        show_field(object, SHOWN_FIELDS[i]);
    if (json_string_at(object, "reader"))
        print_line(
            stdout,
            "\nOnce this agent has started afresh, `reach session end %s` clears what it has read.",
            json_string_at(object, "reader"));
    const json_t *plan = json_object_get(object, "plan");
    if (plan) {
        puts("\nIt would run under this plan, and with the baseline that `reach explain` lists.");
        show_plan(plan);
    }
    if (equal(json_text_at(plan, "stdin"), "inherit") &&
        !json_object_get(json_object_get(object, "files"), "/dev/stdin"))
        puts("\nIts standard input is the caller's, which no approval can show or hold.");
    return STATUS_FINE;
}

/* Until the call has run, a person may take an approval back; and a grant at any time. */
static bool is_open_to(const Approval *approval, ApprovalState verdict, Error *error)
{
    return approval->state == APPROVAL_PENDING ||
           (approval->state ==
                (approval_is_extension(approval) ? APPROVAL_USED : APPROVAL_APPROVED) &&
            verdict == APPROVAL_DENIED) ||
           fail(error, REASON_APPROVAL_INVALID,
                "%s is already %s; `reach approvals list` shows what still waits", approval->id,
                word_name(APPROVAL_WORDS, (int)approval->state));
}

static int decide(Arena *arena, const Arguments *arguments, ApprovalState verdict)
{
    SCOPED(command_free) StateCommand command = {0};
    Approval approval;
    if (!find(&command, arena, arguments, STORE_WRITES_DURABLY, &approval) ||
        !is_open_to(&approval, verdict, &command.error))
        return command_fail(&command);
    bool approves = verdict == APPROVAL_APPROVED;
    bool grants = approves && approval_is_extension(&approval);
    approval_decide(&command.store, &approval, approves, options_decision(arena, arguments));
    if (!command_commit(
            &command, record_approval(arguments->caller, approves ? "approve" : "deny", &approval)))
        return command_fail(&command);
    return command_report(&command, approval_json(&approval), "%s is %s", approval.id,
                          grants     ? "approved, and the session has its grant"
                          : approves ? "approved: the identical call may run, once"
                                     : "denied");
}

static int approve(Arena *arena, const Arguments *arguments)
{
    return decide(arena, arguments, APPROVAL_APPROVED);
}

static int deny(Arena *arena, const Arguments *arguments)
{
    return decide(arena, arguments, APPROVAL_DENIED);
}

static const Option DECISION_OPTIONS[] = {OPTIONS_DECISION, OPTION_JSON, {0}};

const Command COMMAND_APPROVALS_LIST = {
    "approvals list",
    {"reach approvals list", "Lists what waits for a person, oldest first.", "reach approvals list",
     (const Option[]){{"all", NULL, "also those that are decided, used or expired"},
                      {"json", NULL, "print JSON Lines"},
                      {0}}},
    .run = list,
};

const Command COMMAND_APPROVALS_SHOW = {
    "approvals show",
    {"reach approvals show APPROVAL_ID", "Shows exactly what would run, and who asks.",
     "reach approvals show ap_5be0c1d2e3f47d11", (const Option[]){OPTION_JSON, {0}}},
    1,
    show,
};

const Command COMMAND_APPROVALS_APPROVE = {
    "approvals approve",
    {"reach approvals approve APPROVAL_ID",
     "Lets the identical call run once, or grants an extension.\nThe exit status is 1 where it is "
     "too late.",
     "reach approvals approve ap_5be0c1d2e3f47d11 --reason 'the parcel was lost'",
     DECISION_OPTIONS},
    1,
    approve,
};

const Command COMMAND_APPROVALS_DENY = {
    "approvals deny",
    {"reach approvals deny APPROVAL_ID",
     "Refuses the identical call until the request expires.\nThe caller gets the reason. This also "
     "takes back an approval that is not used yet, or an extension.",
     "reach approvals deny ap_5be0c1d2e3f47d11 --reason 'already refunded'", DECISION_OPTIONS},
    1,
    deny,
};
