#include "ci/diff/entities.h"

#include <inttypes.h>

#include "base/text.h"
#include "ci/diff/endpoints.h"
#include "ci/diff/tool.h"
#include "policy/manifest/words.h"

static const AgentRule ALWAYS;

static const char *conditions_of(Arena *arena, const AgentRule *rule)
{
    const Texts conditions[] = {rule->environments, rule->roles, rule->fields};
    const char *const words[] = {"in", "as", "with"};
    const char *text = "";
    for (size_t i = 0; i < COUNT(conditions); i++)
        if (conditions[i].line)
            text = arena_join(arena, text, " ",
                              arena_format(arena, "%s %s", words[i], listed(arena, conditions[i])));
    return text;
}

static void demand_of_calls(const Collector *collector, const char *label, const AgentRule *when,
                            const char *what, Unit unit, Amount amount)
{
    Arena *arena = collector->arena;
    const char *number = unit == UNIT_SCORE ? "" : amount_format(arena, unit, amount.value);
    if (amount.value)
        add_term(collector, (Term){true, arena_format(arena, "%s %s", label, what), SHAPE_RULE,
                                   arena_join(arena, number, *conditions_of(arena, when) ? " " : "",
                                              conditions_of(arena, when)),
                                   amount.line, amount.value, .detail = when, .requires = label});
}

/* The only rule that lets a call through holds for each call, whatever its conditions. A quota is
 * one count for all the tools of its rule, so splitting the rule widens it. */
static void list_allowance(const Collector *collector, const Tool *tool, const AgentRule *rule,
                           bool is_only, const char *suffix)
{
    Arena *arena = collector->arena;
    const char *label = arena_format(arena, "%s%s", tool->name.text, suffix);
    const AgentRule *when = is_only ? &ALWAYS : rule;
    add_term(collector, (Term){false, arena_format(arena, MAY_CALL " %s", label), SHAPE_RULE,
                               conditions_of(arena, rule), rule->line, .detail = rule});
    demand_of_calls(collector, label, when, "needs approval", UNIT_SCORE,
                    (Amount){(uint64_t)rule->require_approval.value, rule->require_approval.line});
    size_t first = collector->entity->terms.count;
    demand_of_calls(collector, label, when, "has calls a minute:", UNIT_COUNT, rule->per_minute);
    demand_of_calls(collector, label, when, "has calls a day:", UNIT_COUNT, rule->per_day);
    demand_of_calls(collector, label, when, "has a cost a day:", UNIT_COST, rule->cost_per_day);
    for (size_t i = first; i < collector->entity->terms.count; i++) {
        Term *quota = &collector->entity->terms.items[i];
        for_each(other, collector->manifest->tools)
            if (other != tool && rule_names_tool(rule, other))
                list_add(arena, &quota->items,
                         (Text){arena_format(arena, "%s%s", other->name.text, suffix),
                                other->name.line});
        if (quota->items.count)
            quota->text = arena_format(arena, "%s, with others: %s", quota->text,
                                       texts_join(arena, quota->items));
    }
}

static void list_for_tool(const Collector *collector, const Agent *agent, const Tool *tool,
                          AgentRules rules, const char *suffix)
{
    const char *label = arena_format(collector->arena, "%s%s", tool->name.text, suffix);
    size_t allowances = 0;
    for_each(rule, agent->deny)
        if (rule_names_tool(rule, tool) && !*conditions_of(collector->arena, rule))
            return;
    for_each(rule, rules)
        allowances += rule_names_tool(rule, tool);
    for_each(rule, rules)
        if (rule_names_tool(rule, tool))
            list_allowance(collector, tool, rule, allowances == 1, suffix);
    for_each(rule, agent->deny)
        if (allowances && rule_names_tool(rule, tool))
            demand_of_calls(collector, label, rule, "is denied", UNIT_SCORE,
                            (Amount){1, rule->line});
}

/* Tool by tool, so that a change of groups shows too. */
static void list_agent(const Collector *collector, const Agent *agent)
{
    demand_among(collector, "its roles are", agent->roles);
    if (agent->uid.line)
        grant(collector, "the sidecar takes its name from the user",
              arena_format(collector->arena, "%u", (unsigned)agent->uid.value), agent->uid.line);
    for_each(tool, collector->manifest->tools) {
        list_for_tool(collector, agent, tool, agent->allow, "");
        if (agent->may_request.count)
            list_for_tool(collector, agent, tool, agent->may_request, " on request");
    }
}

/* A term like `kind` for each of its paths and endpoints. */
static void list_source(const Collector *collector, const char *aspect, const Source *source,
                        Term kind)
{
    for_each(path, source->paths)
        add_term(collector,
                 (Term){kind.is_demand, aspect, SHAPE_PATH, path_for(collector, path->text),
                        path->line, .is_implied = kind.is_implied});
    for_each(endpoint, source->endpoints)
        add_term(collector, (Term){kind.is_demand, aspect, SHAPE_TEXT,
                                   endpoint_address(collector->arena, endpoint), endpoint->line,
                                   .is_implied = kind.is_implied});
}

static void list_stage(const Collector *collector, const Stage *stage)
{
    if (stage->level.line && stage->level.value < LEVEL_ADMIN)
        add_term(collector, (Term){true, "the highest level is", SHAPE_AT_MOST,
                                   word_name(LEVEL_WORDS, stage->level.value), stage->level.line,
                                   (uint64_t)stage->level.value});
    demand_among(collector, "the tools are", stage->tools);
    demand_among(collector, "the sources are", stage->sources);
    for_each(source, collector->manifest->sources) { /* a path can move from one to another */
        bool has_it = texts_admit(stage->sources, source->name.text);
        list_source(collector, has_it ? "may reach" : "it withholds", source,
                    (Term){!has_it, .is_implied = !stage->sources.line});
    }
    demand_each(collector, "it requires", stage->required_tools);
    demand_amount(collector, "the share of tokens is", SHAPE_AT_MOST, UNIT_COST,
                  stage->token_share);
}

static void list_builtins(const Collector *collector, const Choice *choices)
{
    Choice asks = choices[BUILTIN_REQUEST_ACCESS];
    Choice moves = choices[BUILTIN_NEXT_STAGE];
    if (asks.line && !asks.value)
        demand(collector, "an agent cannot ask for access itself", "", asks.line);
    if (moves.line && !moves.value)
        demand(collector, "an agent cannot move to the next stage itself", "", moves.line);
    if (choices[BUILTIN_DELEGATE].value)
        grant(collector, "an agent may make tokens", "", choices[BUILTIN_DELEGATE].line);
}

static void list_session(const Collector *collector, const SessionRules *rules)
{
    list_builtins(collector, rules->builtins);
    demand_amount(collector, "a session's calls are at most", SHAPE_AT_MOST, UNIT_COUNT,
                  rules->calls);
    demand_amount(collector, "a session's cost is at most", SHAPE_AT_MOST, UNIT_COST, rules->cost);
    demand_amount(collector, "a session's rows are at most", SHAPE_AT_MOST, UNIT_COUNT,
                  rules->rows);
    demand_amount(collector, "a session's bytes are at most", SHAPE_AT_MOST, UNIT_BYTES,
                  rules->bytes);
    demand_amount(collector, "a response's tokens are at most", SHAPE_AT_MOST, UNIT_COUNT,
                  rules->tokens);
    demand_amount(collector, "denials in a row are at most", SHAPE_AT_MOST, UNIT_COUNT,
                  rules->denials);
    demand_amount(collector, "an idle session keeps its counts for", SHAPE_AT_LEAST,
                  UNIT_MILLISECONDS, rules->idle_expiry);
    demand_rates(collector, "identical calls are at most", rules->identical_calls);
}

static void list_risk_rule(const Collector *collector, const RiskRule *rule)
{
    Arena *arena = collector->arena;
    Texts patterns = {0};
    for_each(pattern, rule->matches)
        list_add(arena, &patterns, (Text){pattern->text});
    const char *when = arena_format(
        arena, "%s%s%s%s%s", rule->argument.text ?: "a call",
        rule->above.line ? arena_format(arena, " above %.15g", rule->above.value) : "",
        rule->equals.line ? arena_format(arena, " among %s", listed(arena, rule->equals)) : "",
        rule->matches.line ? arena_format(arena, " matching %s", listed(arena, patterns)) : "",
        rule->environments.line ? arena_format(arena, " in %s", listed(arena, rule->environments))
                                : "");
    const char *aspect = arena_format(arena, "%s adds a risk of", when);
    Amount sum = rule->add; /* with that of an earlier rule on the same */
    for_each(earlier, collector->entity->terms)
        sum.value = equal(earlier->aspect, aspect) ? earlier->number + rule->add.value : sum.value;
    demand_amount(collector, aspect, SHAPE_AT_LEAST, UNIT_SCORE, sum);
}

static void list_sequence_rule(const Collector *collector, const SequenceRule *rule)
{
    Arena *arena = collector->arena;
    const char *aspect = arena_format(arena, "a sequence rule says to %s after",
                                      word_name(CONSEQUENCE_WORDS, rule->then.value));
    const char *within = rule->within.value
                             ? amount_format(arena, UNIT_MILLISECONDS, rule->within.value)
                             : "a session";
    add_term(collector, (Term){true, aspect, SHAPE_RATE,
                               arena_format(arena, "%" PRIu64 " sensitive tools within %s",
                                            rule->tools.value, within),
                               rule->line, rule->tools.value, rule->within.value ?: UINT64_MAX});
}

static void list_sources(const Collector *collector)
{
    for_each(source, collector->manifest->sources) {
        const Choice marks[] = {source->sensitive, source->untrusted};
        const char *const aspects[] = {"it is sensitive to read", "it is untrusted to read"};
        for (size_t i = 0; i < COUNT(marks); i++) {
            if (!marks[i].value)
                continue;
            demand(collector, aspects[i], source->name.text, marks[i].line);
            list_source(collector, aspects[i], source, (Term){true});
        }
        if (texts_contain(collector->manifest->auto_approved, source->name.text))
            list_source(collector, "a session may grant itself", source, (Term){false});
    }
}

static void list_manifest(const Collector *collector)
{
    static const uint64_t CARE[] = {[SYNC_NEVER] = 0, [SYNC_SIDE_EFFECTS] = 1, [SYNC_ALWAYS] = 2};
    const Manifest *manifest = collector->manifest;
    Texts stages = {0};
    for_each(stage, manifest->stages)
        list_add(collector->arena, &stages, stage->name);
    if (stages.count)
        demand(collector, "a session goes through the stages", listed(collector->arena, stages),
               manifest->stages.line);
    if (manifest->agents.line)
        demand(collector, "only listed agents may call", "", manifest->agents.line);
    list_session(collector, &manifest->session);
    for_each(name, manifest->auto_approved)
        grant(collector, "a session may grant itself", name->text, name->line);
    demand_amount(collector, "approval is needed from a risk of", SHAPE_AT_MOST, UNIT_SCORE,
                  manifest->risk.threshold);
    if (manifest->risk.threshold.line && !manifest->risk.threshold.value)
        add_term(collector, (Term){true, "approval is needed from a risk of", SHAPE_AT_MOST, "0",
                                   manifest->risk.threshold.line});
    for_each(rule, manifest->risk.rules)
        list_risk_rule(collector, rule);
    for_each(rule, manifest->sequence_rules)
        list_sequence_rule(collector, rule);
    demand_amount(collector, "an approval lasts", SHAPE_AT_MOST, UNIT_MILLISECONDS,
                  manifest->approvals.expiry);
    if (manifest->approvals.notify.count)
        grant(collector, "a request for approval runs, unconfined,",
              listed(collector->arena, manifest->approvals.notify),
              manifest->approvals.notify.line);
    if (manifest->approvals.elicit.value)
        grant(collector, "an MCP client's user may approve", "", manifest->approvals.elicit.line);
    list_sources(collector);
    for_each(pattern, manifest->watch)
        add_term(collector, (Term){true, "the audit watches", SHAPE_PATH,
                                   path_for(collector, pattern->text), pattern->line});
    demand_each(collector, "the audit redacts", manifest->redacted);
    for_each(name, manifest->recorded)
        grant(collector, "the audit records the argument", name->text, name->line);
    grant(collector, "its keys and counts are those of", manifest->project.text ?: "its own path",
          manifest->project.line);
    if (manifest->refused_reads.value)
        demand(collector, "the audit records", "refused reads", manifest->refused_reads.line);
    add_term(collector, (Term){true, "the journal is synced:", SHAPE_AT_LEAST,
                               word_name(SYNC_WORDS, manifest->sync.value), manifest->sync.line,
                               CARE[manifest->sync.value]});
}

/* Adds an entity, and points the collector at it. */
static Collector *begin(Collector *collector, Entities *entities, Entity entity)
{
    list_add(collector->arena, entities, entity);
    collector->entity = &entities->items[entities->count - 1];
    return collector;
}

Entities entities_of(Arena *arena, const Manifest *manifest)
{
    Entities entities = {0};
    Collector collector = {arena, manifest};
    list_manifest(begin(&collector, &entities, (Entity){"manifest", ""}));
    for_each(server, manifest->servers) /* `reach lock` runs it, even where it has no tool */
        list_tool(begin(&collector, &entities, (Entity){"server", server->name.text, server->line}),
                  &server->lister);
    for_each(tool, manifest->tools)
        list_tool(begin(&collector, &entities, (Entity){"tool", tool->name.text, tool->line}),
                  tool);
    for_each(agent, manifest->agents)
        list_agent(begin(&collector, &entities, (Entity){"agent", agent->name.text, agent->line}),
                   agent);
    for_each(stage, manifest->stages)
        list_stage(begin(&collector, &entities, (Entity){"stage", stage->name.text, stage->line}),
                   stage);
    return entities;
}
