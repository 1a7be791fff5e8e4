#include "ci/diff/terms.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/manifest/words.h"

void add_term(const Listing *listing, Term term)
{
    term.line = term.line ?: listing->party->line;
    term.text = term.text ?: "";
    list_add(listing->arena, &listing->party->terms, term);
}

void grant(const Listing *listing, const char *aspect, const char *text, int line)
{
    add_term(listing, (Term){false, aspect, SHAPE_TEXT, text, line});
}

void demand(const Listing *listing, const char *aspect, const char *text, int line)
{
    add_term(listing, (Term){true, aspect, SHAPE_TEXT, text, line});
}

void demand_each(const Listing *listing, const char *aspect, Texts texts)
{
    for_each(text, texts)
        demand(listing, aspect, text->text, text->line);
}

void demand_amount(const Listing *listing, const char *aspect, Shape shape, Unit unit,
                   Amount amount)
{
    if (amount.value)
        add_term(listing,
                 (Term){true, aspect, shape, amount_format(listing->arena, unit, amount.value),
                        amount.line, amount.value});
}

void demand_among(const Listing *listing, const char *aspect, Texts items)
{
    if (items.line)
        add_term(listing, (Term){true, aspect, SHAPE_AMONG, listed(listing->arena, items),
                                 items.line, .items = items});
}

void demand_rates(const Listing *listing, const char *aspect, Rates rates)
{
    for_each(rate, rates)
        add_term(listing, (Term){true, aspect, SHAPE_RATE, rate->text, rate->line, rate->count,
                                 rate->window_ms});
}

const char *path_for(const Listing *listing, const char *typed)
{
    Arena *arena = listing->arena;
    if (starts_with(typed, "~/") && home_folder())
        typed = path_join(arena, home_folder(), typed + 2);
    if (!strchr("~$*", *typed))
        return path_resolve(arena, path_join(arena, listing->manifest->folder, typed)).path;
    /* A `..` may lead anywhere from there, so such a path is beneath no other. */
    return strstr(typed, "/..") ? arena_format(arena, "(%s)", typed)
                                : arena_slice(arena, typed, strlen(typed) - ends_with(typed, "/"));
}

const char *listed(Arena *arena, Texts texts)
{
    SCOPED_JSON json_t *list = json_names(texts_strings(arena, texts));
    SCOPED_MEMORY char *line = json_line(list);
    return arena_copy(arena, line);
}

/* A term like `kind` for each of its paths and endpoints. */
static void list_source(const Listing *listing, const char *aspect, const Source *source, Term kind)
{
    for_each(path, source->paths)
        add_term(listing, (Term){kind.is_demand, aspect, SHAPE_PATH, path_for(listing, path->text),
                                 path->line, .is_implied = kind.is_implied});
    for_each(endpoint, source->endpoints)
        add_term(listing, (Term){kind.is_demand, aspect, SHAPE_TEXT, endpoint->text, endpoint->line,
                                 .is_implied = kind.is_implied});
}

static void list_stage(const Listing *listing, const Stage *stage)
{
    if (stage->level.line && stage->level.value < LEVEL_ADMIN)
        add_term(listing, (Term){true, "the highest level is", SHAPE_AT_MOST,
                                 word_name(LEVEL_WORDS, stage->level.value), stage->level.line,
                                 (uint64_t)stage->level.value});
    demand_among(listing, "the tools are", stage->tools);
    demand_among(listing, "the sources are", stage->sources);
    for_each(source, listing->manifest->sources) { /* a path can move from one to another */
        bool has_it = texts_admit(stage->sources, source->name.text);
        list_source(listing, has_it ? "may reach" : "it withholds", source,
                    (Term){!has_it, .is_implied = !stage->sources.line});
    }
    demand_each(listing, "it requires", stage->required_tools);
    demand_amount(listing, "the share of tokens is", SHAPE_AT_MOST, UNIT_COST, stage->token_share);
}

static void list_session(const Listing *listing, const SessionRules *rules)
{
    demand_amount(listing, "a session's calls are at most", SHAPE_AT_MOST, UNIT_COUNT,
                  rules->calls);
    demand_amount(listing, "a session's cost is at most", SHAPE_AT_MOST, UNIT_COST, rules->cost);
    demand_amount(listing, "a session's rows are at most", SHAPE_AT_MOST, UNIT_COUNT, rules->rows);
    demand_amount(listing, "a session's bytes are at most", SHAPE_AT_MOST, UNIT_BYTES,
                  rules->bytes);
    demand_amount(listing, "a response's tokens are at most", SHAPE_AT_MOST, UNIT_COUNT,
                  rules->tokens);
    demand_amount(listing, "denials in a row are at most", SHAPE_AT_MOST, UNIT_COUNT,
                  rules->denials);
    demand_amount(listing, "an idle session keeps its counts for", SHAPE_AT_LEAST,
                  UNIT_MILLISECONDS, rules->idle_expiry);
    demand_rates(listing, "identical calls are at most", rules->identical_calls);
}

static void list_risk_rule(const Listing *listing, const RiskRule *rule)
{
    Arena *arena = listing->arena;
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
    for_each(earlier, listing->party->terms)
        sum.value = equal(earlier->aspect, aspect) ? earlier->number + rule->add.value : sum.value;
    demand_amount(listing, aspect, SHAPE_AT_LEAST, UNIT_SCORE, sum);
}

static void list_sequence_rule(const Listing *listing, const SequenceRule *rule)
{
    Arena *arena = listing->arena;
    const char *aspect = arena_format(arena, "a sequence rule says to %s after",
                                      word_name(CONSEQUENCE_WORDS, rule->then.value));
    const char *within = rule->within.value
                             ? amount_format(arena, UNIT_MILLISECONDS, rule->within.value)
                             : "a session";
    add_term(listing, (Term){true, aspect, SHAPE_RATE,
                             arena_format(arena, "%" PRIu64 " sensitive tools within %s",
                                          rule->tools.value, within),
                             rule->line, rule->tools.value, rule->within.value ?: UINT64_MAX});
}

static void list_sources(const Listing *listing)
{
    for_each(source, listing->manifest->sources) {
        const Choice marks[] = {source->sensitive, source->untrusted};
        const char *const aspects[] = {"it is sensitive to read", "it is untrusted to read"};
        for (size_t i = 0; i < COUNT(marks); i++) {
            if (!marks[i].value)
                continue;
            demand(listing, aspects[i], source->name.text, marks[i].line);
            list_source(listing, aspects[i], source, (Term){true});
        }
        if (texts_contain(listing->manifest->auto_approved, source->name.text))
            list_source(listing, "a session may grant itself", source, (Term){false});
    }
}

static void list_manifest(const Listing *listing)
{
    static const uint64_t CARE[] = {[SYNC_NEVER] = 0, [SYNC_SIDE_EFFECTS] = 1, [SYNC_ALWAYS] = 2};
    const Manifest *manifest = listing->manifest;
    Texts stages = {0};
    for_each(stage, manifest->stages)
        list_add(listing->arena, &stages, stage->name);
    if (stages.count)
        demand(listing, "a session goes through the stages", listed(listing->arena, stages),
               manifest->stages.line);
    if (manifest->agents.line)
        demand(listing, "only listed agents may call", "", manifest->agents.line);
    list_session(listing, &manifest->session);
    for_each(name, manifest->auto_approved)
        grant(listing, "a session may grant itself", name->text, name->line);
    demand_amount(listing, "approval is needed from a risk of", SHAPE_AT_MOST, UNIT_SCORE,
                  manifest->risk.threshold);
    if (manifest->risk.threshold.line && !manifest->risk.threshold.value)
        add_term(listing, (Term){true, "approval is needed from a risk of", SHAPE_AT_MOST, "0",
                                 manifest->risk.threshold.line});
    for_each(rule, manifest->risk.rules)
        list_risk_rule(listing, rule);
    for_each(rule, manifest->sequence_rules)
        list_sequence_rule(listing, rule);
    demand_amount(listing, "an approval lasts", SHAPE_AT_MOST, UNIT_MILLISECONDS,
                  manifest->approvals.expiry);
    if (manifest->approvals.notify.count)
        grant(listing, "a request for approval runs, unconfined,",
              listed(listing->arena, manifest->approvals.notify), manifest->approvals.notify.line);
    if (manifest->approvals.elicit.value)
        grant(listing, "an MCP client's user may approve", "", manifest->approvals.elicit.line);
    list_sources(listing);
    for_each(pattern, manifest->watch)
        add_term(listing, (Term){true, "the audit watches", SHAPE_PATH,
                                 path_for(listing, pattern->text), pattern->line});
    demand_each(listing, "the audit redacts", manifest->redacted);
    for_each(name, manifest->recorded)
        grant(listing, "the audit records the argument", name->text, name->line);
    grant(listing, "its keys and counts are those of", manifest->project.text ?: "its own path",
          manifest->project.line);
    if (manifest->refused_reads.value)
        add_term(listing, (Term){true, "the audit records", SHAPE_TEXT, "refused reads",
                                 manifest->refused_reads.line});
    add_term(listing, (Term){true, "the journal is synced:", SHAPE_AT_LEAST,
                             word_name(SYNC_WORDS, manifest->sync.value), manifest->sync.line,
                             CARE[manifest->sync.value]});
}

static Listing begin(Arena *arena, const Manifest *manifest, Parties *parties, Party party)
{
    list_add(arena, parties, party);
    return (Listing){arena, manifest, &parties->items[parties->count - 1]};
}

Parties parties_of(Arena *arena, const Manifest *manifest)
{
    Parties parties = {0};
    Listing listing = begin(arena, manifest, &parties, (Party){"manifest", ""});
    list_manifest(&listing);
    for_each(tool, manifest->tools) {
        listing = begin(arena, manifest, &parties, (Party){"tool", tool->name.text, tool->line});
        list_tool(&listing, tool);
    }
    for_each(agent, manifest->agents) {
        listing = begin(arena, manifest, &parties, (Party){"agent", agent->name.text, agent->line});
        list_agent(&listing, agent);
    }
    for_each(stage, manifest->stages) {
        listing = begin(arena, manifest, &parties, (Party){"stage", stage->name.text, stage->line});
        list_stage(&listing, stage);
    }
    return parties;
}
