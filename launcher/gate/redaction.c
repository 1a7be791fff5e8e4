/* Finds the arguments that `audit.redact` names, so that nothing which follows shows them. */
#include "base/value.h"
#include "gate/gate.h"

enum {
    SHORTEST_SOUGHT = 4, /* bytes; a shorter value would be found everywhere */
    MOST_VALUES = 20,
};

typedef struct {
    Admission *admission;
    bool has_found;
    size_t values;
} Search;

/* A copy with REDACTED for each value under such a name, at any depth. */
static json_t *redact(Search *search, const json_t *value, bool is_hidden)
{
    Admission *admission = search->admission;
    json_t *copy = json_is_array(value) ? json_array() : json_object();
    size_t index;
    const char *name;
    json_t *item;
    json_array_foreach(value, index, item)
        json_array_append_new(copy, redact(search, item, is_hidden));
    json_object_foreach((json_t *)value, name, item)
        json_object_set_new(
            copy, name,
            redact(search, item,
                   is_hidden || texts_contain_caseless(admission->manifest->redacted, name)));
    if ((json_is_string(value) || json_is_number(value)) && is_hidden) {
        const char *text = value_spelling(admission->arena, value);
        admission->has_unsought =
            admission->has_unsought || (*text && strlen(text) < SHORTEST_SOUGHT);
        if (strlen(text) >= SHORTEST_SOUGHT && ++search->values <= MOST_VALUES)
            scrubber_add(&admission->scrubber, admission->arena, text);
    }
    search->has_found = search->has_found || is_hidden;
    if (!is_hidden && (json_is_array(value) || json_is_object(value)))
        return copy;
    json_decref(copy);
    return is_hidden ? json_string(REDACTED) : json_incref((json_t *)value);
}

bool gate_redaction(Admission *admission, Error *error)
{
    const Texts *names = &admission->manifest->redacted;
    if (!names->count)
        return true;
    admission_cite(admission, names->line);
    Search search = {admission};
    SCOPED_JSON json_t *redacted = redact(&search, admission->arguments, false);
    if (search.has_found)
        admission->shown_arguments = json_incref(redacted);
    return search.values <= MOST_VALUES ||
           fail_at(error, REASON_USAGE, names->line,
                   "the redacted arguments hold more than the limit of %d values; send fewer in "
                   "one call",
                   MOST_VALUES);
}
