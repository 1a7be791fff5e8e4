/* A token's holder gets only its tools, sources and argument values. */
#include "policy/gates/checks.h"
#include "policy/manifest/rule_values.h"

static Texts texts_of(Arena *arena, const json_t *list)
{
    Texts texts = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        list_add(arena, &texts, (Text){json_string_value(json_array_get(list, i)) ?: ""});
    return texts;
}

static bool has_its_values(const GateInput *input, const Tool *tool, json_t *arguments,
                           const json_t *scope, Error *error)
{
    Arena *arena = input->arena;
    int64_t work = WORK_LIMIT;
    const char *name;
    json_t *values;
    json_object_foreach(json_object_get(scope, "arguments"), name, values) {
        ValueRule rule = value_rule_for(arena, name);
        rule.values = texts_of(arena, values);
        if (!values_pass(input, tool, arguments, &rule, "the token", &work, error))
            return false;
    }
    return true;
}

bool gate_delegation(const GateInput *input, const Tool *tool, Chain chain, json_t *arguments,
                     WithheldSources *withheld, Error *error)
{
    Arena *arena = input->arena;
    if (!chain.count)
        return true;
    const json_t *scope = chain.items[0].scope;
    Texts tools = texts_of(arena, json_object_get(scope, "tools"));
    if (tools.count && !texts_contain(tools, tool->name.text))
        return fail(error, REASON_POLICY_DENIED, "the token is not for %s; its tools are: %s",
                    tool->name.text, texts_join(arena, tools));
    for_each(source, input->manifest->sources)
        if (!token_has_source(chain, source->name.text))
            list_add(arena, withheld, (WithheldSource){source, "the token", source->line});
    return !arguments || has_its_values(input, tool, arguments, scope, error);
}
