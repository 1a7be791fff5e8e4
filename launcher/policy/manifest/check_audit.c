/* The checks of triggers and alerts, where a slip would mean that nothing ever matches. */
#include <fnmatch.h>

#include "base/text.h"
#include "policy/manifest/checks.h"
#include "policy/manifest/words.h"

enum {
    MOST_COUNT = 10000,
    DEFAULT_BURST_MS = 5 * 60 * 1000,
};

const char *outcome_advice(Arena *arena, CallField field, const char *text)
{
    bool is_status = field == FIELD_STATUS;
    Spelling spelling = {.typed = text};
    if (!is_status && (field != FIELD_REASON || fnmatch("?*_not_allowed", text, FNM_CASEFOLD) == 0))
        return NULL;
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        spelling_offer(&spelling,
                       is_status ? reason_info(reason)->status : reason_info(reason)->name);
    spelling_offer(&spelling, is_status ? "running" : CACHED);
    spelling_offer(&spelling, is_status ? "unfinished" : REPLAYED);
    if (is_status)
        spelling_offer(&spelling, "failed");
    if (spelling.best && strcasecmp(spelling.best, text) == 0)
        return NULL;
    return spelling_advice(arena, &spelling, "; docs/reference/commands.md lists them");
}

static void check_parts(Manifest *manifest, const CallRule *condition)
{
    int empty_line = condition->groups.count ? 0 : condition->groups.line;
    empty_line = condition->targets.count ? empty_line : condition->targets.line ?: empty_line;
    for (CallField field = 0; field < FIELD_COUNT; field++) {
        const Texts *texts = &condition->fields[field];
        empty_line = texts->count ? empty_line : texts->line ?: empty_line;
        for_each(text, *texts) {
            const char *advice = outcome_advice(&manifest->arena, field, text->text);
            if (advice)
                problem_add(&manifest->problems, text->line, "there is no %s `%.80s`%s",
                            FIELD_WORDS[field].word, text->text, advice);
            else if (field == FIELD_STATUS && strcasecmp(text->text, "running") == 0)
                problem_add(
                    &manifest->problems, text->line,
                    "a call is matched once it has ended; use `latency_above` for slow ones");
        }
    }
    if (empty_line)
        problem_add(&manifest->problems, empty_line,
                    "no call matches an empty list; fill it, or remove its key");
}

static void check_counting(Manifest *manifest, CallRule *condition, const char *kind)
{
    if (condition->count.value > 1)
        require_key(manifest, condition->line, condition->within.line, kind,
                    "`within` for its `count`");
    if (condition->count.value > MOST_COUNT)
        problem_add(&manifest->problems, condition->count.line,
                    "`count` is over the limit of %d; count less in a shorter time", MOST_COUNT);
    condition->count.value = condition->count.value ?: 1;
    condition->within.value = condition->within.value ?: DEFAULT_BURST_MS;
}

static void check_each(Manifest *manifest, const DeclaredNames *known, CallRules conditions,
                       const char *kind)
{
    for_each(condition, conditions) {
        int earlier_line = 0;
        for (const CallRule *other = conditions.items; other < condition; other++)
            if (other->name.text && equal(other->name.text, condition->name.text ?: ""))
                earlier_line = other->line;
        check_unique(manifest, kind, condition->line, condition->name, earlier_line);
        check_names(manifest, condition->fields[FIELD_TOOL], &known->tools);
        check_names(manifest, condition->groups, &known->groups);
        check_parts(manifest, condition);
        check_counting(manifest, condition, kind);
    }
}

void check_audit(Manifest *manifest, const DeclaredNames *known)
{
    check_each(manifest, known, manifest->triggers, "trigger");
    check_each(manifest, known, manifest->alerts, "alert");
    for_each(trigger, manifest->triggers) {
        if (trigger->priority.line)
            problem_add(
                &manifest->problems, trigger->priority.line,
                "a trigger tells nobody, so it has no `priority`; add a rule under `alerts`");
        if (trigger->within.line || trigger->by.count)
            require_key(manifest, trigger->line, trigger->count.line, "trigger", "`count`");
    }
    for_each(alert, manifest->alerts)
        if (equal(alert->name.text ?: "", ALERT_UNRECORDED) ||
            equal(alert->name.text ?: "", ALERT_REWRITTEN))
            problem_add(&manifest->problems, alert->name.line,
                        "the alert %s is built in; give this one another name", alert->name.text);
}
