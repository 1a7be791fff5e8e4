#include "cli/audit_filter.h"

#include <sys/param.h>

#include "base/clock.h"
#include "policy/manifest/values.h"

bool option_time(const Arguments *arguments, const char *name, uint64_t *ms, Error *error)
{
    const char *text = option_value(arguments, name);
    uint64_t ago_ms;
    if (text && amount_parse(UNIT_MILLISECONDS, text, &ago_ms))
        *ms = realtime_ms() - MIN(ago_ms, realtime_ms() - 1);
    else if (text && !timestamp_parse(text, ms))
        return fail(error, REASON_USAGE,
                    "--%s: `%.80s` is no time; give one such as 2h or 30d for so long ago, "
                    "2026-12-01, 2026-12-01T09:30 in UTC, or 2026-12-01T09:30+08:00",
                    name, text);
    *ms += text && !*ms; /* 0 stands for no time at all */
    return true;
}

Strings option_items(Arena *arena, const Arguments *arguments, const char *name)
{
    Strings values = option_values(arena, arguments, name);
    Strings items = {0};
    for_each(value, values)
        for (char *rest = arena_copy(arena, *value); rest;) {
            const char *item = strsep(&rest, ",");
            list_add(arena, &items, item + strspn(item, " "));
        }
    return items;
}

/* A mistyped status or reason would read as "no such calls". */
static bool read_field(Arena *arena, const Arguments *arguments, CallField field, Texts *texts,
                       Error *error)
{
    char *name = arena_copy(arena, FIELD_WORDS[field].word);
    if (strchr(name, '_'))
        *strchr(name, '_') = '-';
    bool is_word = field == FIELD_STATUS || field == FIELD_REASON;
    Strings values = (is_word ? option_items : option_values)(arena, arguments, name);
    for_each(value, values) {
        const char *advice = outcome_advice(arena, field, *value);
        if (advice)
            return fail(error, REASON_USAGE, "there is no %s `%.80s`%s", name, *value, advice);
        list_add(arena, texts, (Text){*value});
    }
    return true;
}

bool options_read_filter(Filter *filter, Arena *arena, const Arguments *arguments, Error *error)
{
    CallRule *condition = &filter->condition;
    for (CallField field = 0; field < FIELD_COUNT; field++)
        if (!read_field(arena, arguments, field, &condition->fields[field], error))
            return false;
    Strings targets = option_values(arena, arguments, "target");
    for_each(target, targets) {
        if (check_address_target(*target))
            return fail(error, REASON_USAGE, "--target: `%.80s` %s", *target,
                        check_address_target(*target));
        list_add(arena, &condition->targets, (Text){*target});
    }
    filter->values = option_values(arena, arguments, "value");
    const char *wanted = option_value(arguments, "args");
    filter->arguments = wanted ? json_loads(wanted, JSON_REJECT_DUPLICATES, NULL) : NULL;
    if (wanted && !json_is_object(filter->arguments))
        return fail(
            error, REASON_USAGE,
            "--args is not a JSON object such as '{\"table\": \"orders\"}'; to find a value "
            "in any argument, use --value");
    return option_amount(arguments, "last", UNIT_COUNT, &filter->newest, error) &&
           option_time(arguments, "since", &filter->since_ms, error) &&
           option_time(arguments, "until", &filter->until_ms, error) &&
           (!filter->until_ms || filter->since_ms < filter->until_ms ||
            fail(error, REASON_USAGE, "--since %s is not before --until %s; swap or widen them",
                 timestamp_of(filter->since_ms).text, timestamp_of(filter->until_ms).text));
}
