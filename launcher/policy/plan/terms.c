/* The plan as an approval holds it. */
#include "base/text.h"
#include "policy/manifest/words.h"
#include "policy/plan/describe.h"

/* A name may resolve to other addresses each time, but a socket's path may not. */
static void keep_lasting(json_t *object, const char *key)
{
    json_t *kept = json_array();
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(object, key), index, entry) {
        json_object_del(entry, "rule");
        json_object_del(entry, "brokered");
        json_object_del(entry, "proxy");
        json_object_del(entry, "checks_server_name");
        if (json_is_null(json_object_get(entry, "guard")))
            json_object_del(entry, "guard");
        if (!starts_with(json_text_at(entry, "resolved"), "/"))
            json_object_del(entry, "resolved");
        if (!equal(json_text_at(entry, "origin"), "baseline") &&
            !json_equal(entry, json_array_get(kept, json_array_size(kept) - 1)))
            json_array_append(kept, entry);
    }
    json_object_set_new(object, key, kept);
}

static json_t *declared_variables(const Plan *plan, const Tool *tool)
{
    SCOPED(arena_free) Arena arena = {0};
    json_t *entries = json_array();
    for_each(name, tool->sandbox.pass_env)
        json_array_append_new(entries, json_string(name->text));
    for_each(variable, tool->sandbox.env)
        json_array_append_new(entries,
                              json_name(arena_format(&arena, "%s=%s", variable->name,
                                                     plan_variable(plan, variable->name))));
    return entries;
}

json_t *plan_approval_terms(const Plan *plan, const Manifest *manifest, const Tool *tool)
{
    static const char *const LISTS[] = {"grants", "fences", "network", "listen"};
    static const char *const LEFT_OUT[] = {"tool", "rule", "command", "scratch", "syscall_groups"};
    json_t *terms = plan_json(plan, manifest, tool);
    for (size_t i = 0; i < COUNT(LISTS); i++)
        keep_lasting(terms, LISTS[i]);
    for (size_t i = 0; i < COUNT(LEFT_OUT); i++)
        json_object_del(terms, LEFT_OUT[i]);
    if (!tool->gates.sql_arguments.line) /* it follows from the lists */
        json_object_del(terms, "sql_arguments");
    json_t *waived = json_array();
    for (int promise = 0; promise < PROMISE_COUNT; promise++)
        if (plan->waived & 1U << promise)
            json_array_append_new(waived, json_string(word_name(PROMISE_WORDS, promise)));
    json_object_update_new(
        terms, json_pack("{so ss so sb so}", "program", json_name(plan->program_file), "stdin",
                         word_name(STDIN_WORDS, (int)plan->stdin_mode), "environment",
                         declared_variables(plan, tool), "system_programs",
                         tool->sandbox.system_programs.value, "allow_missing", waived));
    return terms;
}

json_t *plan_approval_fingerprint(const Plan *plan, const Tool *tool)
{
    json_t *fingerprint = json_array();
    for_each(file, plan->command_versions)
        json_array_append_new(fingerprint,
                              json_pack("[I I I I]", (json_int_t)file->inode,
                                        (json_int_t)file->size, (json_int_t)file->changed_at.tv_sec,
                                        (json_int_t)file->changed_at.tv_nsec));
    for_each(name, tool->sandbox.pass_env)
        json_array_append_new(fingerprint, json_name(plan_variable(plan, name->text)));
    return fingerprint;
}
