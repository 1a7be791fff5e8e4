/* reach session show, stage, extend, reset and end */
#include "audit/journal/decisions.h"
#include "cli/show.h"
#include "cli/state_command.h"
#include "policy/gates/asking.h"
#include "policy/gates/extension.h"
#include "policy/gates/progress.h"

static bool open_session(StateCommand *command, Arena *arena, const Arguments *arguments,
                         StoreMode mode, Session *session)
{
    const char *id = arguments->operands.items[0];
    if (!command_open(command, arena, arguments, mode) ||
        !check_stored_text("the session's ID", id, &command->error))
        return false;
    *session = session_load(&command->store, id, command->manifest.session.idle_expiry.value);
    return store_works(&command->store, &command->error);
}

static json_t *record_of(const char *action, const StateCommand *command, const Session *session,
                         const char *key, const char *value)
{
    json_t *details = options_decision(command->store.arena, command->arguments);
    json_object_update_new(details, json_pack("{ss ss*}", "session", session->id, key, value));
    return record_decision(command->arguments->caller, action, details);
}

static int show(Arena *arena, const Arguments *arguments)
{
    SCOPED(command_free) StateCommand command = {0};
    Session session;
    if (!load_or_complain(arguments, &command.manifest))
        return STATUS_TROUBLE;
    if (!open_session(&command, arena, arguments, STORE_READS, &session))
        return command_fail(&command);
    json_t *progress =
        store_keep(&command.store, progress_json(&command.store, &command.manifest, &session));
    if (!store_commit(&command.store, &command.error))
        return command_fail(&command);
    const char *summary = progress_summary(arena, progress);
    if (!option_value(arguments, "json") && !option_value(arguments, "short")) {
        show_fields(progress);
        return STATUS_FINE;
    }
    json_object_set_new(progress, "summary", json_string(summary));
    return command_report(&command, json_incref(progress), "%s", summary);
}

static int stage(Arena *arena, const Arguments *arguments)
{
    SCOPED(command_free) StateCommand command = {0};
    const Manifest *manifest = &command.manifest;
    const char *name = arguments->operands.items[1];
    Session session;
    if (!load_or_complain(arguments, &command.manifest))
        return STATUS_TROUBLE;
    if ((name && !check_declared(manifest, "stage", name, &command.error)) ||
        !open_session(&command, arena, arguments, STORE_WRITES_DURABLY, &session) ||
        !progress_move(&command.store, manifest, &session,
                       name ? manifest_stage(manifest, name) : NULL, &command.error))
        return command_fail(&command);
    name = name ?: session.stage;
    if (!command_commit(&command, record_of("stage", &command, &session, "stage", name)))
        return command_fail(&command);
    return command_report(&command, json_pack("{ss ss}", "session", session.id, "stage", name),
                          "%s is in the stage %s", session.id, name);
}

static bool read_extension(StateCommand *command, const Arguments *arguments, Extension *extension)
{
    const char *tool = option_value(arguments, "tool");
    const char *source = option_value(arguments, "source");
    *extension =
        (Extension){tool ? "tool" : "source", tool ?: source, option_value(arguments, "reason"),
                    option_value(arguments, "by"), arguments->caller};
    if (!tool == !source || !extension->reason)
        return fail(&command->error, REASON_USAGE,
                    "give either --tool or --source, and --reason, as in `%s`",
                    arguments->syntax->example);
    return check_declared(&command->manifest, extension->kind, extension->name, &command->error);
}

static int report_request(StateCommand *command, const Approval *approval, bool has_asked)
{
    if (approval->state == APPROVAL_DENIED) {
        error_set(&command->error, REASON_APPROVAL_INVALID, 0,
                  "%s has denied this; `reach approvals show %s` says why",
                  json_text_at(approval->decision, "decided_by"), approval->id);
        return command_fail(command);
    }
    if (has_asked &&
        !command_commit(command, record_approval(command->arguments->caller, "ask", approval)))
        return command_fail(command);
    store_close(&command->store);
    if (has_asked && !approval_notify(&command->manifest, approval, &command->error))
        trouble(&command->error);
    command_report(command,
                   json_pack("{ss ss ss}", "status", "pending_approval", "reason",
                             "requires_approval", "approval_id", approval->id),
                   "this waits for a person: reach approvals show %s", approval->id);
    return STATUS_FINDINGS;
}

static int extend(Arena *arena, const Arguments *arguments)
{
    SCOPED(command_free) StateCommand command = {0};
    Extension extension;
    Session session;
    Approval approval = {0};
    bool has_asked = false;
    if (!load_or_complain(arguments, &command.manifest))
        return STATUS_TROUBLE;
    if (!read_extension(&command, arguments, &extension) ||
        !open_session(&command, arena, arguments, STORE_WRITES_DURABLY, &session) ||
        !extension_ask(&command.store, &command.manifest, &session, extension, &approval,
                       &has_asked, &command.error))
        return command_fail(&command);
    if (approval.id)
        return report_request(&command, &approval, has_asked);
    if (!command_commit(&command,
                        record_of("extend", &command, &session, extension.kind, extension.name)))
        return command_fail(&command);
    return command_report(&command,
                          json_pack("{ss ss ss ss}", "status", "allowed", "reason", "ok", "session",
                                    session.id, extension.kind, extension.name),
                          "%s has the %s %s until it ends", session.id, extension.kind,
                          extension.name);
}

static bool start_again(Store *store, Session *session)
{
    session->calls = session->cost = session->denials = session->rows = session->bytes = 0;
    session->resets++;
    if (session->is_stored)
        session_save(store, session);
    return session->is_stored;
}

static int reset_or_end(Arena *arena, const Arguments *arguments, const char *action)
{
    SCOPED(command_free) StateCommand command = {0};
    Session session;
    bool ends = equal(action, "end");
    if (!open_session(&command, arena, arguments, STORE_WRITES_DURABLY, &session))
        return command_fail(&command);
    bool was_there =
        (ends ? session_end(&command.store, session.id) : start_again(&command.store, &session)) ||
        fail(&command.error, REASON_USAGE,
             "there is no session `%s` in %s; check its spelling, or it has ended or "
             "been idle too long",
             session.id, command.store.location);
    if (!was_there ||
        !command_commit(&command, record_of(action, &command, &session, "stage", NULL)))
        return command_fail(&command);
    return command_report(
        &command, json_pack("{ss sb}", "session", session.id, "active", !ends), "%s %s", session.id,
        ends ? "has ended, with its grants, tokens and open approvals" : "starts its counts again");
}

static int reset(Arena *arena, const Arguments *arguments)
{
    return reset_or_end(arena, arguments, "reset");
}

static int end(Arena *arena, const Arguments *arguments)
{
    return reset_or_end(arena, arguments, "end");
}

static const Option DECISION_OPTIONS[] = {OPTION_MANIFEST, OPTIONS_DECISION, OPTION_JSON, {0}};

const Command COMMAND_SESSION_SHOW = {
    "session show",
    {"reach session show SESSION", "Shows what a session has touched, and has left.",
     "reach session show task-17 --short",
     (const Option[]){
         OPTION_MANIFEST, {"short", NULL, "print one line, for a prompt"}, OPTION_JSON, {0}}},
    1,
    show,
};

const Command COMMAND_SESSION_STAGE = {
    "session stage",
    {"reach session stage SESSION [STAGE]",
     "Moves a session to the next stage, or to the one named.\nThe exit status is 1 while a "
     "`requires` is not met.",
     "reach session stage task-17 execute", DECISION_OPTIONS},
    1,
    stage,
    .optional_operands = 1,
};

const Command COMMAND_SESSION_EXTEND = {
    "session extend",
    {"reach session extend SESSION --tool NAME|--source NAME --reason TEXT",
     "Asks for one tool or source beyond the session's stage.\nThe exit status is 0 once it is "
     "granted, and 1 while it waits for a person.",
     "reach session extend task-17 --source order_database --reason 'to check the refund'",
     (const Option[]){OPTION_MANIFEST,
                      {"tool", "NAME", "the tool"},
                      {"source", "NAME", "or the data source"},
                      OPTIONS_DECISION,
                      OPTION_JSON,
                      {0}}},
    1,
    extend,
};

const Command COMMAND_SESSION_RESET = {
    "session reset",
    {"reach session reset SESSION",
     "Starts a session's counts again, and closes its circuit.\nIts stage, grants and tokens stay.",
     "reach session reset task-17", DECISION_OPTIONS},
    1,
    reset,
};

const Command COMMAND_SESSION_END = {
    "session end",
    {"reach session end SESSION",
     "Ends a session, with its grants, tokens and open approvals.\nA later call with its ID starts "
     "a new one.",
     "reach session end task-17", DECISION_OPTIONS},
    1,
    end,
};
