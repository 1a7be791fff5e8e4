#include "policy/manifest/keys.h"

#include "policy/manifest/data_values.h"
#include "policy/manifest/decode.h"
#include "policy/manifest/endpoint.h"
#include "policy/manifest/headers.h"
#include "policy/manifest/request_patterns.h"
#include "policy/manifest/rule_values.h"
#include "policy/manifest/sql_names.h"
#include "policy/manifest/values.h"

#define TOP(name, decode, field) SECTION_TOP, name, decode, offsetof(Manifest, field)
#define AUDIT(name, decode, field) SECTION_AUDIT, name, decode, offsetof(Manifest, field)
#define SOURCE(name, decode, field) SECTION_SOURCE, name, decode, offsetof(Source, field)
#define REQUESTS(name) SOURCE(#name, decode_texts, rules.name)
#define SERVER(name, decode, field) SECTION_SERVER, name, decode, offsetof(McpServer, field)
#define TOOL(name, decode, field) SECTION_TOOL, name, decode, offsetof(Tool, field)
#define ACTION(name, decode, field) SECTION_ACTION, name, decode, offsetof(Tool, field)
#define BREAKER(name) SECTION_BREAKER, #name, decode_amount, offsetof(BreakerRule, name)
#define SESSION(name, decode, field) SECTION_SESSION, name, decode, offsetof(SessionRules, field)
#define BUILTIN(name, which)                                                                       \
    SECTION_BUILTINS, name, decode_choice, offsetof(SessionRules, builtins[which]),                \
        .words = FLAG_WORDS
#define AGENT(name, decode) SECTION_AGENT, #name, decode, offsetof(Agent, name)
#define RULE(name, decode, field) SECTION_AGENT_RULE, name, decode, offsetof(AgentRule, field)
#define WHEN(name) SECTION_WHEN, #name, decode_texts, offsetof(AgentRule, name)
#define QUOTA(name) SECTION_QUOTA, #name, decode_limit, offsetof(AgentRule, name)
#define STAGE(name, decode, field) SECTION_STAGE, name, decode, offsetof(Stage, field)
#define RISK(name, decode, field) SECTION_RISK, name, decode, offsetof(RiskRules, field)
#define RISK_RULE(name, decode, field) SECTION_RISK_RULE, name, decode, offsetof(RiskRule, field)
#define APPROVALS(name, decode, field)                                                             \
    SECTION_APPROVALS, name, decode, offsetof(ApprovalRules, field)
#define SESSION_QUOTA(name) SECTION_SESSION_QUOTA, #name, decode_limit, offsetof(SessionRules, name)
#define INFO_ACCESS(name, decode, field) SECTION_INFO_ACCESS, name, decode, offsetof(Stage, field)
#define RETRY(name, decode) SECTION_RETRY, #name, decode, offsetof(RetryRule, name)
#define SECRET(name, decode, field) SECTION_SECRET, name, decode, offsetof(Secret, field)
#define SEQUENCE(name, decode, field)                                                              \
    SECTION_SEQUENCE_RULE, name, decode, offsetof(SequenceRule, field)
#define SCAN(name, decode, field) SECTION_SCAN, name, decode, offsetof(ScanRules, field)
#define ACCEPTANCE(name) SECTION_ACCEPTANCE, #name, decode_text, offsetof(Acceptance, name)
#define SELECTION(name, decode) SECTION_SELECTION, #name, decode, offsetof(SelectionRules, name)
#define WEIGHT(name) SECTION_WEIGHTS, #name, decode_share, offsetof(SelectionRules, name)
#define CONDITION(name, decode, field) SECTION_CONDITION, name, decode, offsetof(CallRule, field)
#define SANDBOX(name, decode) SECTION_SANDBOX, #name, decode, offsetof(SandboxSettings, name)
#define LIMIT(name) SECTION_LIMITS, #name, decode_limit, offsetof(Limits, name)

static const Key KEYS[] = {
    {TOP("version", decode_text, version), .check = check_version},
    {TOP("project", decode_text, project), .check = check_label},
    {SECTION_TOP, "reach", decode_section, .inner = SECTION_REACH},
    {SECTION_TOP, "audit", decode_section, .inner = SECTION_AUDIT},
    {TOP("agent", decode_section, session), .inner = SECTION_SESSION},
    {TOP("session_quota", decode_section, session), .inner = SECTION_SESSION_QUOTA},
    {TOP("agents", decode_records, agents), .inner = SECTION_AGENT},
    {TOP("stages", decode_records, stages), .inner = SECTION_STAGE},
    {TOP("extensions", decode_section, auto_approved), .inner = SECTION_EXTENSIONS},
    {TOP("risk", decode_section, risk), .inner = SECTION_RISK},
    {TOP("approvals", decode_section, approvals), .inner = SECTION_APPROVALS},
    {TOP("selection", decode_section, selection), .inner = SECTION_SELECTION},
    {TOP("sequence_rules", decode_records, sequence_rules), .inner = SECTION_SEQUENCE_RULE},

    {SECTION_REACH, "data", decode_records, offsetof(Manifest, sources), .inner = SECTION_SOURCE},
    {SECTION_REACH, "servers", decode_records, offsetof(Manifest, servers),
     .inner = SECTION_SERVER},
    {SECTION_REACH, "tools", decode_records, offsetof(Manifest, tools), .inner = SECTION_TOOL},
    {SECTION_REACH, "system_actions", decode_actions, .inner = SECTION_ACTION}, /* after `tools` */

    {SOURCE("source", decode_text, name), .check = check_name},
    {SOURCE("paths", decode_texts, paths), .check = check_path},
    {SOURCE("endpoints", add_source_endpoint, endpoints), .is_list = true},
    {SOURCE("secrets", decode_secrets, secrets), .inner = SECTION_SECRET},
    {REQUESTS(allow_tables), .check = check_table},
    {REQUESTS(deny_tables), .check = check_table},
    {REQUESTS(deny_columns), .check = check_column},
    {REQUESTS(allow_functions), .check = check_function},
    {REQUESTS(allow_settings), .check = check_setting},
    {REQUESTS(allow_keys), .check = check_key_pattern},
    {REQUESTS(allow_requests), .check = check_request_pattern},
    {REQUESTS(deny_requests), .check = check_request_pattern},
    {REQUESTS(read_requests), .check = check_request_pattern},
    {REQUESTS(graphql), .check = check_path_pattern},
    {SOURCE("headers", decode_headers, headers)},
    {SOURCE("ca", decode_text, ca), .check = check_secret_file},
    {SOURCE("sensitive", decode_choice, sensitive), .words = FLAG_WORDS},
    {SOURCE("untrusted", decode_choice, untrusted), .words = FLAG_WORDS},
    {SOURCE("fields_whitelist", decode_texts, view.fields), .check = check_field},
    {SOURCE("mask", decode_masks, view.masks), .words = MASK_WORDS},

    {SERVER("name", decode_text, name), .check = check_name},
    {SERVER("command", decode_command, run.command)},
    {SERVER("url", decode_text, url)},
    {SERVER("sha256", decode_text, run.sha256), .check = check_sha256},
    {SERVER("cwd", decode_text, run.cwd), .check = check_path},
    {SERVER("secrets", decode_secrets, run.secrets), .inner = SECTION_SECRET},
    {SERVER("source", decode_texts, sources), .check = check_name},
    {SERVER("sandbox", decode_section, sandbox), .inner = SECTION_SANDBOX},
    {SERVER("shared", decode_choice, shared), .words = FLAG_WORDS},
    {SERVER("idle_timeout", decode_amount, idle_timeout), .unit = UNIT_MILLISECONDS},
    {SERVER("sampling", decode_choice, sampling), .words = FLAG_WORDS},
    {SERVER("elicitation", decode_choice, elicitation), .words = FLAG_WORDS},
    {SERVER("roots", decode_texts, roots), .check = check_secret_file},

    {TOOL("name", decode_text, name), "action", .check = check_name},
    {TOOL("description", decode_description, description), .is_own = true},
    {TOOL("permission_level", decode_choice, level), "operation", .words = LEVEL_WORDS},
    {TOOL("side_effect", decode_choice, side_effect), .words = SIDE_EFFECT_WORDS},
    {TOOL("require_approval", decode_choice, gates.require_approval), "approval_required",
     .words = FLAG_WORDS},
    {TOOL("command", decode_command, run.command)},
    {TOOL("server", decode_text, served.server), .check = check_name},
    {TOOL("server_tool", decode_text, served.name), .check = check_label},
    {TOOL("sha256", decode_text, run.sha256), .check = check_sha256},
    {TOOL("cwd", decode_text, run.cwd), .check = check_path},
    {TOOL("stdin", decode_choice, run.stdin_mode), .words = STDIN_WORDS},
    {TOOL("source", decode_texts, sources), .check = check_name},
    {TOOL("input_schema", decode_schema, input_schema), "parameters", .is_own = true},
    {TOOL("on_violation", decode_choice, run.on_violation), .words = ON_VIOLATION_WORDS},
    {TOOL("sandbox", decode_section, sandbox), .inner = SECTION_SANDBOX},
    {TOOL("owner", decode_description, owner), .is_own = true},
    {TOOL("group", decode_texts, groups), .check = check_name},
    {TOOL("environments", decode_texts, gates.environments), .check = check_label},
    {TOOL("args", decode_value_rules, gates.value_rules), .is_own = true},
    {TOOL("sql_arguments", decode_texts, gates.sql_arguments), .check = check_label},
    {TOOL("max_rows_changed", decode_limit, run.max_rows_changed), .unit = UNIT_COUNT},
    {TOOL("cost", decode_amount, gates.cost), .unit = UNIT_COST},
    {TOOL("rate_limit", decode_rates, gates.rates)},
    {TOOL("circuit_breaker", decode_section, gates.breaker), .inner = SECTION_BREAKER},
    {TOOL("lock", decode_texts, gates.locks), .check = check_label},
    {TOOL("risk", decode_amount, gates.risk), .unit = UNIT_SCORE},
    {TOOL("fallback_action", decode_description, fallback_action), .is_own = true},
    {TOOL("fields_whitelist", decode_texts, output.view.fields), .check = check_field},
    {TOOL("mask", decode_masks, output.view.masks), .words = MASK_WORDS},
    {TOOL("output_schema", decode_schema, output.output_schema), .is_own = true},
    {TOOL("max_response_payload", decode_amount, output.payload), .unit = UNIT_BYTES},
    {TOOL("return_limit", decode_limit, output.return_limit), .unit = UNIT_COUNT},
    {TOOL("cache", decode_amount, repeats.cache), .unit = UNIT_MILLISECONDS},
    {TOOL("retry", decode_section, repeats.retry), .inner = SECTION_RETRY},
    {TOOL("idempotency_key", decode_texts, repeats.idempotency_key), .check = check_label},
    {TOOL("idempotency_ttl", decode_amount, repeats.idempotency_ttl), .unit = UNIT_MILLISECONDS},
    {TOOL("no_effect_on_exit", add_exit_status, repeats.no_effect_on_exit), .is_list = true},
    {TOOL("secrets", decode_secrets, run.secrets), .inner = SECTION_SECRET},
    {TOOL("scan", decode_section, scan), .inner = SECTION_SCAN, .is_own = true},

    {SCAN("deny_symbols", decode_texts, denied), .check = check_symbol},
    {SCAN("accept", decode_records, accepted), .inner = SECTION_ACCEPTANCE},
    {ACCEPTANCE(call), .check = check_symbol},
    {ACCEPTANCE(function)},
    {ACCEPTANCE(file)},
    {ACCEPTANCE(reason)},

    {RETRY(times, decode_amount), .unit = UNIT_COUNT},
    {RETRY(on_exit, add_exit_status), .is_list = true},
    {SECRET("file", decode_text, file), .check = check_secret_file},
    {SECRET("env", decode_text, variable), .check = check_variable},
    {SECRET("command", decode_command, command)},

    {ACTION("action", decode_text, name), "name"},
    {ACTION("require_approval", decode_added_approval, gates.require_approval), "approval_required",
     .words = FLAG_WORDS},
    {ACTION("rate_limit", decode_rates, gates.rates)},
    {ACTION("args", decode_value_rules, gates.value_rules)},
    {ACTION("lock", decode_texts, gates.locks), .check = check_label},

    {BREAKER(failures), .unit = UNIT_COUNT},
    {BREAKER(cool_down), .unit = UNIT_MILLISECONDS},

    {SANDBOX(read, decode_texts), .check = check_path},
    {SANDBOX(write, decode_texts), .check = check_path},
    {SANDBOX(exec, decode_texts), .check = check_path},
    {SANDBOX(deny, decode_texts), .check = check_pattern_or_exception},
    {SANDBOX(read_only, decode_texts), .check = check_pattern_or_exception},
    {SANDBOX(system_programs, decode_choice), .words = FLAG_WORDS},
    {SANDBOX(private_tmp, decode_choice), .words = FLAG_WORDS},
    {SANDBOX(network, add_endpoint), .is_list = true},
    {SANDBOX(listen, add_own_endpoint), .is_list = true},
    {SANDBOX(env, decode_variables)},
    {SANDBOX(pass_env, decode_texts), .check = check_variable},
    {SANDBOX(user, decode_text), .check = check_name},
    {SANDBOX(limits, decode_section), .inner = SECTION_LIMITS},
    {SANDBOX(allow_missing, add_choice), .words = PROMISE_WORDS, .is_list = true},
    {SANDBOX(capabilities, add_capability), .is_list = true},
    {SANDBOX(syscalls, add_syscall), .is_list = true},

    {LIMIT(memory), .unit = UNIT_BYTES},
    {LIMIT(processes), .unit = UNIT_COUNT},
    {LIMIT(cpu), .unit = UNIT_MILLICPUS},
    {LIMIT(timeout), .unit = UNIT_MILLISECONDS},
    {LIMIT(scratch), .unit = UNIT_BYTES},
    {LIMIT(file_size), .unit = UNIT_BYTES},

    {AUDIT("watch", decode_texts, watch), .check = check_pattern},
    {AUDIT("refused_reads", decode_choice, refused_reads), .words = FLAG_WORDS},
    {AUDIT("sync", decode_choice, sync), .words = SYNC_WORDS},
    {AUDIT("redact", decode_values, redacted), .check = check_redacted},
    {AUDIT("record", decode_values, recorded), .check = check_redacted},
    {AUDIT("triggers", decode_records, triggers), .inner = SECTION_CONDITION},
    {AUDIT("alerts", decode_records, alerts), .inner = SECTION_CONDITION},
    {CONDITION("name", decode_text, name), .check = check_name},
    {CONDITION("tool", decode_texts, fields[FIELD_TOOL])},
    {CONDITION("group", decode_texts, groups), "toolgroup"},
    {CONDITION("status", decode_texts, fields[FIELD_STATUS])},
    {CONDITION("reason", decode_texts, fields[FIELD_REASON])},
    {CONDITION("agent", decode_texts, fields[FIELD_AGENT]), .check = check_label},
    {CONDITION("user", decode_texts, fields[FIELD_USER]), .check = check_label},
    {CONDITION("role", decode_texts, fields[FIELD_ROLE]), .check = check_label},
    {CONDITION("environment", decode_texts, fields[FIELD_ENVIRONMENT]), .check = check_label},
    {CONDITION("target", decode_texts, targets), .check = check_target},
    {CONDITION("latency_above", decode_amount, latency_above), .unit = UNIT_MILLISECONDS},
    {CONDITION("count", decode_amount, count), .unit = UNIT_COUNT},
    {CONDITION("within", decode_amount, within), .unit = UNIT_MILLISECONDS},
    {CONDITION("by", add_choice, by), .words = FIELD_WORDS, .is_list = true},
    {CONDITION("priority", decode_text, priority), .check = check_label},

    {SESSION("max_tool_calls_per_task", decode_limit, calls), .unit = UNIT_COUNT},
    {SESSION("max_identical_calls", decode_rates, identical_calls)},
    {SESSION("max_denials_in_a_row", decode_limit, denials), .unit = UNIT_COUNT},
    {SESSION("idle_expiry", decode_amount, idle_expiry), .unit = UNIT_MILLISECONDS},
    {SESSION("max_context_tokens_for_response", decode_limit, tokens), .unit = UNIT_COUNT},
    {SECTION_SESSION, "builtin_tools", decode_section, .inner = SECTION_BUILTINS},
    {BUILTIN("reach_request_access", BUILTIN_REQUEST_ACCESS)},
    {BUILTIN("reach_next_stage", BUILTIN_NEXT_STAGE)},
    {BUILTIN("reach_delegate", BUILTIN_DELEGATE)},
    {BUILTIN("reach_call_status", BUILTIN_CALL_STATUS)},
    {SESSION_QUOTA(cost), .unit = UNIT_COST},
    {SESSION_QUOTA(rows), .unit = UNIT_COUNT},
    {SESSION_QUOTA(bytes), .unit = UNIT_BYTES},
    {SEQUENCE("distinct_sensitive_tools", decode_amount, tools), .unit = UNIT_COUNT},
    {SEQUENCE("within", decode_amount, within), .unit = UNIT_MILLISECONDS},
    {SEQUENCE("then", decode_choice, then), .words = CONSEQUENCE_WORDS},

    {AGENT(name, decode_text), .check = check_label},
    {AGENT(uid, decode_uid)},
    {AGENT(roles, decode_texts), .check = check_label},
    {AGENT(allow, decode_records), .inner = SECTION_AGENT_RULE},
    {AGENT(deny, decode_records), .inner = SECTION_AGENT_RULE},
    {AGENT(may_request, decode_records), .inner = SECTION_AGENT_RULE},
    {RULE("tool", decode_texts, tools)},
    {RULE("toolgroup", decode_texts, groups)},
    {RULE("require_approval", decode_choice, require_approval), "approval_required",
     .words = FLAG_WORDS},
    {SECTION_AGENT_RULE, "when", decode_section, .inner = SECTION_WHEN},
    {SECTION_AGENT_RULE, "quota", decode_section, .inner = SECTION_QUOTA},
    {WHEN(environments), .check = check_label},
    {WHEN(roles), .check = check_label},
    {WHEN(fields), .check = check_label},
    {QUOTA(per_minute), .unit = UNIT_COUNT},
    {QUOTA(per_day), .unit = UNIT_COUNT},
    {QUOTA(cost_per_day), .unit = UNIT_COST},

    {STAGE("name", decode_text, name), .check = check_name},
    {STAGE("permission_level", decode_choice, level), "operation", .words = LEVEL_WORDS},
    {STAGE("tool_access", decode_section, tools), .inner = SECTION_TOOL_ACCESS},
    {SECTION_STAGE, "info_access", decode_section, .inner = SECTION_INFO_ACCESS},
    {STAGE("requires", decode_texts, required_tools)},
    {SECTION_TOOL_ACCESS, "allowed", decode_texts},
    {INFO_ACCESS("sources", decode_texts, sources)},
    {INFO_ACCESS("max_context_ratio", decode_ratio, token_share)},
    {SECTION_EXTENSIONS, "auto_approve", decode_texts},

    {RISK("approval_threshold", decode_amount, threshold), .unit = UNIT_SCORE},
    {RISK("rules", decode_records, rules), .inner = SECTION_RISK_RULE},
    {RISK_RULE("argument", decode_text, argument), .check = check_label},
    {RISK_RULE("above", decode_number, above)},
    {RISK_RULE("equals", decode_values, equals)},
    {RISK_RULE("matches", decode_patterns, matches)},
    {RISK_RULE("environment", decode_texts, environments), .check = check_label},
    {RISK_RULE("add", decode_amount, add), .unit = UNIT_SCORE},

    {APPROVALS("expire", decode_amount, expiry), .unit = UNIT_MILLISECONDS},
    {APPROVALS("notify", decode_command, notify)},
    {APPROVALS("elicit", decode_choice, elicit), .words = FLAG_WORDS},

    {SELECTION(max_candidates, decode_limit), .unit = UNIT_COUNT},
    {SELECTION(min_score, decode_share)},
    {SECTION_SELECTION, "weights", decode_section, .inner = SECTION_WEIGHTS},
    {SELECTION(half_life, decode_amount), .unit = UNIT_MILLISECONDS},
    {SELECTION(pin, decode_texts)},
    {SELECTION(suppress, decode_texts)},
    {WEIGHT(relevance)},
    {WEIGHT(usage)},
    {WEIGHT(success_rate)},
    {WEIGHT(response_size)},
};

static const SectionInfo SECTIONS[] = {
    [SECTION_TOP] = {"at the top level"},
    [SECTION_REACH] = {"under `reach`"},
    [SECTION_SOURCE] = {"in a data source", sizeof(Source), "source"},
    [SECTION_SERVER] = {"in one of the `servers`", sizeof(McpServer), "name"},
    [SECTION_TOOL] = {"in a tool", sizeof(Tool), "name"},
    [SECTION_SANDBOX] = {"under `sandbox`"},
    [SECTION_LIMITS] = {"under `sandbox.limits`"},
    [SECTION_AUDIT] = {"under `audit`"},
    [SECTION_ACTION] = {"in an action that adds to a tool", .first_key = "action"},
    [SECTION_BREAKER] = {"under `circuit_breaker`", sizeof(BreakerRule)},
    [SECTION_SESSION] = {"under `agent`"},
    [SECTION_SESSION_QUOTA] = {"under `session_quota`"},
    [SECTION_AGENT] = {"in one of the `agents`", sizeof(Agent), "name"},
    [SECTION_AGENT_RULE] = {"in an agent's rule", sizeof(AgentRule), "tool"},
    [SECTION_WHEN] = {"under `when`"},
    [SECTION_QUOTA] = {"under `quota`"},
    [SECTION_STAGE] = {"in a stage", sizeof(Stage), "name"},
    [SECTION_TOOL_ACCESS] = {"under `tool_access`"},
    [SECTION_INFO_ACCESS] = {"under `info_access`"},
    [SECTION_EXTENSIONS] = {"under `extensions`"},
    [SECTION_BUILTINS] = {"under `agent.builtin_tools`"},
    [SECTION_RISK] = {"under `risk`"},
    [SECTION_RISK_RULE] = {"in a rule of `risk`", sizeof(RiskRule), "argument"},
    [SECTION_APPROVALS] = {"under `approvals`"},
    [SECTION_RETRY] = {"under `retry`", sizeof(RetryRule)},
    [SECTION_SCAN] = {"under `scan`"},
    [SECTION_ACCEPTANCE] = {"in an entry of `scan.accept`", sizeof(Acceptance), "call"},
    [SECTION_SELECTION] = {"under `selection`"},
    [SECTION_WEIGHTS] = {"under `selection.weights`"},
    [SECTION_CONDITION] = {"in a trigger or an alert", sizeof(CallRule), "name"},
    [SECTION_SECRET] = {"in a secret"},
    [SECTION_SEQUENCE_RULE] = {"in one of the `sequence_rules`", sizeof(SequenceRule),
                               "distinct_sensitive_tools"},
};

const KeyTable MANIFEST_KEYS = {.keys = KEYS, .count = COUNT(KEYS), .sections = SECTIONS};
