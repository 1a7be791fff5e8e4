/* The checks of sizes, repeats, secrets and sequences. */
#include "base/strings.h"
#include "policy/manifest/checks.h"
#include "policy/schema/schema.h"

#define DEFAULT_PAYLOAD (5 * MIB)
#define LARGEST_PAYLOAD (512 * MIB)

enum {
    DEFAULT_IDEMPOTENCY_TTL_MS = 24 * 3600 * 1000,
    MOST_RETRIES = 100,
};

/* Standard input is no part of what makes two calls the same. */
static void check_input(Manifest *manifest, Tool *tool, const char *key, int line)
{
    if (line && tool->run.stdin_mode.value == STDIN_INHERIT && !tool_is_served(tool))
        problem_add(&manifest->problems, line,
                    "`%s` needs the same input each time, and `stdin: inherit` can be read only "
                    "once; use `stdin: args` or `none`",
                    key);
    if (line && !tool->run.stdin_mode.line)
        tool->run.stdin_mode.value = STDIN_ARGS;
}

static void check_rerun(Manifest *manifest, Tool *tool, const char *key, int line)
{
    if (line && tool->side_effect.value == true)
        problem_add(&manifest->problems, line,
                    "`%s` is only for a tool without a side effect; remove it, and use "
                    "`idempotency_key` to make a repeat safe",
                    key);
    check_input(manifest, tool, key, line);
}

static void check_repeats(Manifest *manifest, Tool *tool)
{
    const RetryRule *retry = &tool->repeats.retry;
    check_rerun(manifest, tool, "cache", tool->repeats.cache.line);
    check_rerun(manifest, tool, "retry", retry->line);
    if (retry->line) {
        require_key(manifest, retry->line, retry->times.line, "retry", "`times`");
        require_key(manifest, retry->line, retry->on_exit.count, "retry", "status under `on_exit`");
    }
    if (retry->times.value > MOST_RETRIES)
        problem_add(&manifest->problems, retry->times.line, "`times` is at most %d; lower it",
                    MOST_RETRIES);
    int key_line = tool->repeats.idempotency_key.line ?: tool->repeats.idempotency_ttl.line;
    for_each(status, tool->repeats.no_effect_on_exit)
        key_line = key_line ?: status->line;
    if (key_line)
        require_key(manifest, key_line, tool->repeats.idempotency_key.count, "tool",
                    "argument as its `idempotency_key`");
    check_input(manifest, tool, "idempotency_key", tool->repeats.idempotency_key.line);
    const json_t *properties = json_object_get(tool->input_schema.root, "properties");
    size_t defaults = 0;
    for_each(name, tool->repeats.idempotency_key)
        defaults += schema_has_default(&tool->input_schema, name->text);
    if (defaults && defaults == tool->repeats.idempotency_key.count)
        problem_add(&manifest->problems, tool->repeats.idempotency_key.line,
                    "the idempotency key has a `default`, so all calls without it would count as "
                    "one; remove that from `input_schema`");
    for_each(name, tool->repeats.idempotency_key)
        if (properties && !schema_has_property(tool->input_schema.root, name->text))
            problem_add(&manifest->warnings, name->line,
                        "each call needs the argument `%.200s`, which `input_schema` does not "
                        "have; check the spelling",
                        name->text);
    amount_default(&tool->repeats.idempotency_ttl, DEFAULT_IDEMPOTENCY_TTL_MS);
}

static void check_secret(Manifest *manifest, const Tool *owner, const Secret *secret)
{
    bool is_set = texts_contain(owner->sandbox.pass_env, secret->name);
    for_each(variable, owner->sandbox.env)
        is_set = is_set || equal(variable->name, secret->name);
    if (is_set)
        problem_add(&manifest->problems, secret->line,
                    "%s is a secret, and `sandbox` sets it too; remove it from `env` or `pass_env`",
                    secret->name);
    if (!secret->variable.text || manifest->problems.overflowed)
        return;
    for_each(tool, manifest->tools)
        for_each(passed, tool->sandbox.pass_env)
            if (equal(passed->text, secret->variable.text))
                problem_add(&manifest->problems, passed->line,
                            "`pass_env` would hand on %s, which is a secret on line %d; give it to "
                            "this tool under `secrets`, or not at all",
                            passed->text, secret->line);
}

static void check_tool(Manifest *manifest, Tool *tool)
{
    amount_default(&tool->output.payload, DEFAULT_PAYLOAD);
    if (tool->output.payload.value > LARGEST_PAYLOAD)
        problem_add(&manifest->problems, tool->output.payload.line,
                    "`max_response_payload` is at most 512M; have the tool write more to a file");
    check_repeats(manifest, tool);
    for_each(secret, tool->run.secrets)
        check_secret(manifest, tool, secret);
}

static void check_sequence_rule(Manifest *manifest, const SequenceRule *rule)
{
    require_key(manifest, rule->line, rule->tools.line, "rule", "`distinct_sensitive_tools`");
    require_key(manifest, rule->line, rule->then.line, "rule", "`then`");
    bool has_sensitive = false;
    bool has_masks = false;
    for_each(source, manifest->sources)
        has_sensitive = has_sensitive || source->sensitive.value;
    for_each(tool, manifest->tools)
        has_masks = has_masks || tool->output.view.masks.count;
    if (!has_sensitive)
        problem_add(&manifest->warnings, rule->line,
                    "no data source is `sensitive`, so this rule never applies; mark them");
    else if (rule->then.line && rule->then.value == THEN_MASK && !has_masks)
        problem_add(&manifest->warnings, rule->then.line,
                    "no field has a `mask`, so this rule hides nothing; mask some, or use `then: "
                    "approve`");
}

void check_data(Manifest *manifest)
{
    derive_views(manifest);
    for_each(tool, manifest->tools)
        check_tool(manifest, tool);
    for_each(rule, manifest->sequence_rules)
        check_sequence_rule(manifest, rule);
    for_each(stage, manifest->stages)
        if (stage->token_share.line && !manifest->session.tokens.value)
            problem_add(
                &manifest->problems, stage->token_share.line,
                "`max_context_ratio` is a share of `agent.max_context_tokens_for_response`, "
                "which is not set; set it");
}
