#include "policy/plan/describe.h"

#include <sys/capability.h>

#include "base/syscall_names.h"
#include "base/text.h"
#include "policy/manifest/words.h"
#include "policy/plan/syscalls.h"

static const char *const ORIGINS[] = {[ORIGIN_SYSTEM] = "baseline",
                                      [ORIGIN_COMMAND] = "command",
                                      [ORIGIN_PRIVATE] = "private",
                                      [ORIGIN_MANIFEST] = "manifest"};

static json_t *rule_json(Arena *arena, const Plan *plan, int line)
{
    return json_name(line ? arena_format(arena, "%s:%d", plan->declared.manifest, line) : NULL);
}

static json_t *rights_json(unsigned rights)
{
    static const Word KINDS[] = {
        {"read", RIGHTS_READ}, {"write", RIGHTS_CHANGE}, {"exec", RIGHT_EXEC}};
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT(KINDS); i++)
        if (rights & (unsigned)KINDS[i].value)
            json_array_append_new(names, json_string(KINDS[i].word));
    return names;
}

static json_t *grants_json(Arena *arena, const Plan *plan)
{
    json_t *array = json_array();
    for_each(grant, plan->grants) {
        unsigned brokered =
            grant->rights & ~((plan->brokers_every_open ? 0 : grant->kernel_rights) | RIGHT_EXEC);
        if (grant->rights && !grant->is_part)
            json_array_append_new(array,
                                  json_pack("{so so ss so so so}", "path", json_name(grant->path),
                                            "rights", rights_json(grant->rights), "origin",
                                            ORIGINS[grant->origin], "why", json_name(grant->why),
                                            "rule", rule_json(arena, plan, grant->line), "brokered",
                                            rights_json(brokered)));
    }
    return array;
}

static json_t *deny_rules_json(Arena *arena, const Plan *plan)
{
    json_t *array = json_array();
    for_each(deny_rule, plan->deny_rules) {
        Strings exceptions = deny_rule->pattern.exceptions;
        json_array_append_new(
            array, json_pack("{so so* so so so}", "path",
                             json_name(pattern_text(arena, &deny_rule->pattern)), "except",
                             exceptions.count ? json_names(exceptions) : NULL, "withheld",
                             rights_json(deny_rule->rights), "why", json_name(deny_rule->why),
                             "rule", rule_json(arena, plan, deny_rule->line)));
    }
    return array;
}

static json_t *endpoints_json(Arena *arena, const Plan *plan, Endpoints endpoints)
{
    json_t *array = json_array();
    for_each(endpoint, endpoints) {
        const char *pinned = endpoint->protocol == PROTOCOL_UNIX ? endpoint->name
                             : endpoint->name ? address_text(arena, &endpoint->address)
                                              : NULL;
        json_array_append_new(array, json_pack("{so so so}", "endpoint", json_name(endpoint->text),
                                               "resolved", json_name(pinned), "rule",
                                               rule_json(arena, plan, endpoint->line)));
    }
    return array;
}

static json_t *limits_json(Arena *arena, const Plan *plan)
{
    const Limits *limits = &plan->limits;
    return json_pack("{ss ss ss ss ss ss}", "memory",
                     amount_format(arena, UNIT_BYTES, limits->memory.value), "processes",
                     amount_format(arena, UNIT_COUNT, limits->processes.value), "cpu",
                     amount_format(arena, UNIT_MILLICPUS, limits->cpu.value), "timeout",
                     amount_format(arena, UNIT_MILLISECONDS, limits->timeout.value), "scratch",
                     amount_format(arena, UNIT_BYTES, limits->scratch.value), "file_size",
                     amount_format(arena, UNIT_BYTES, limits->file_size.value));
}

static void add_privileges(Arena *arena, const Tool *tool, json_t *object)
{
    const SandboxSettings *sandbox = &tool->sandbox;
    json_t *capabilities = json_array();
    json_t *syscalls = json_array();
    json_t *groups = json_array();
    for_each(capability, sandbox->capabilities) {
        char *name = cap_to_name(capability->value);
        json_array_append_new(capabilities, json_string(name));
        cap_free(name);
    }
    for_each(syscall, sandbox->syscalls)
        json_array_append_new(
            syscalls, json_string(syscall_name_of(arena, OWN_ARCHITECTURE, syscall->value)));
    for (size_t i = 0; i < SYSCALL_GROUP_COUNT; i++)
        if (tool->level.value >= (int)SYSCALL_GROUPS[i].level)
            json_array_append_new(groups, json_string(SYSCALL_GROUPS[i].purpose));
    json_object_update_new(object, json_pack("{so so so so}", "user", json_name(sandbox->user.text),
                                             "capabilities", capabilities, "syscall_groups", groups,
                                             "syscalls", syscalls));
}

/* Names alone: a value that is passed on may be a secret. */
static json_t *variables_json(Arena *arena, const Plan *plan)
{
    json_t *names = json_array();
    for_each(entry, plan->environment)
        json_array_append_new(names, json_name(arena_slice(arena, *entry, strcspn(*entry, "="))));
    return names;
}

static json_t *texts_json(Arena *arena, Texts texts)
{
    return texts.line ? json_names(texts_strings(arena, texts)) : NULL;
}

static const char *declared_amount(Arena *arena, Unit unit, Amount amount)
{
    return amount.line ? amount_format(arena, unit, amount.value) : NULL;
}

/* Each key stands only where the manifest has its rule. */
static void add_data_rules(Arena *arena, const Tool *tool, json_t *object)
{
    Strings masks = {0};
    Strings secrets = {0};
    for_each(mask, tool->output.view.masks)
        list_add(arena, &masks,
                 arena_format(arena, "%s: %s", mask->field.text,
                              word_name(MASK_WORDS, mask->kind.value)));
    for_each(secret, tool->run.secrets)
        list_add(arena, &secrets, secret->name);
    json_object_update_new(
        object, json_pack("{so* so* ss* ss* ss* ss* so* so*}", "fields_whitelist",
                          texts_json(arena, tool->output.view.fields), "mask",
                          masks.count ? json_names(masks) : NULL, "max_response_payload",
                          declared_amount(arena, UNIT_BYTES, tool->output.payload), "return_limit",
                          declared_amount(arena, UNIT_COUNT, tool->output.return_limit), "cache",
                          declared_amount(arena, UNIT_MILLISECONDS, tool->repeats.cache), "retries",
                          declared_amount(arena, UNIT_COUNT, tool->repeats.retry.times),
                          "idempotency_key", texts_json(arena, tool->repeats.idempotency_key),
                          "secrets", secrets.count ? json_names(secrets) : NULL));
}

json_t *plan_json(const Plan *plan, const Manifest *manifest, const Tool *tool)
{
    SCOPED(arena_free) Arena memory = {0};
    Arena *arena = &memory;
    json_t *watches = json_array();
    for_each(watch, plan->watches)
        json_array_append_new(watches, json_name(pattern_text(arena, watch)));
    json_t *object =
        json_pack("{so so so ss sb ss so so so so so so so so so so so}", "tool",
                  json_name(tool->name.text), "description", json_name(tool->description.text),
                  "rule", rule_json(arena, plan, tool->line), "permission_level",
                  word_name(LEVEL_WORDS, tool->level.value), "side_effect", tool->side_effect.value,
                  "on_violation", word_name(ON_VIOLATION_WORDS, tool->run.on_violation.value),
                  "command", json_names(plan->argv), "sha256", json_name(tool->run.sha256.text),
                  "cwd", json_name(plan->cwd), "scratch", json_name(plan->scratch), "environment",
                  variables_json(arena, plan), "limits", limits_json(arena, plan), "grants",
                  grants_json(arena, plan), "fences", deny_rules_json(arena, plan), "watch",
                  watches, "network", endpoints_json(arena, plan, plan->connects), "listen",
                  endpoints_json(arena, plan, plan->listens));
    if (!manifest->refused_reads.value)
        json_object_set_new(object, "refused_reads",
                            json_string(plan->reads_unseen ? "unrecorded" : "recorded"));
    add_privileges(arena, tool, object);
    add_data_rules(arena, tool, object);
    return object;
}
