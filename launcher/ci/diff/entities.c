#include "ci/diff/entities.h"

#include <inttypes.h>

#include "base/text.h"
#include "ci/diff/agent.h"
#include "ci/diff/tool.h"
#include "policy/manifest/words.h"

/* A term like `kind` for each of its paths and endpoints. */
static void list_source(const Collector *collector, const char *aspect, const Source *source,
                        Term kind)
{
    for_each(path, source->paths)
        add_term(collector,
                 (Term){kind.is_demand, aspect, SHAPE_PATH, path_for(collector, path->text),
                        path->line, .is_implied = kind.is_implied});
    for_each(endpoint, source->endpoints)
        add_term(collector, (Term){kind.is_demand, aspect, SHAPE_TEXT, endpoint->text,
                                   endpoint->line, .is_implied = kind.is_implied});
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

static void list_session(const Collector *collector, const SessionRules *rules)
{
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
        add_term(collector, (Term){true, "the audit records", SHAPE_TEXT, "refused reads",
                                   manifest->refused_reads.line});
    add_term(collector, (Term){true, "the journal is synced:", SHAPE_AT_LEAST,
                               word_name(SYNC_WORDS, manifest->sync.value), manifest->sync.line,
                               CARE[manifest->sync.value]});
}

static Collector begin(Arena *arena, const Manifest *manifest, Entities *entities, Entity entity)
{
    list_add(arena, entities, entity);
    return (Collector){arena, manifest, &entities->items[entities->count - 1]};
}

Entities entities_of(Arena *arena, const Manifest *manifest)
{
    Entities entities = {0};
    Collector collector = begin(arena, manifest, &entities, (Entity){"manifest", ""});
    list_manifest(&collector);
    for_each(tool, manifest->tools) {
        collector =
            begin(arena, manifest, &entities, (Entity){"tool", tool->name.text, tool->line});
        list_tool(&collector, tool);
    }
    for_each(agent, manifest->agents) {
        collector =
            begin(arena, manifest, &entities, (Entity){"agent", agent->name.text, agent->line});
        list_agent(&collector, agent);
    }
    for_each(stage, manifest->stages) {
        collector =
            begin(arena, manifest, &entities, (Entity){"stage", stage->name.text, stage->line});
        list_stage(&collector, stage);
    }
    return entities;
}
