#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/ecma.h"

enum {
    BYTES_A_STEP = 8,
    MOST_HEAP_KIB = 64 * 1024,
};

static void *from_arena(size_t size, void *arena)
{
    return arena_alloc(arena, size);
}

static void leave_to_arena(void *memory, void *arena)
{
    (void)memory, (void)arena;
}

const char *regex_compile(Arena *arena, Regex *regex, RegexUse use)
{
    static const uint32_t OPTIONS[] = {
        [REGEX_SEARCH] = PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF,
        [REGEX_PERMITTING] = PCRE2_ANCHORED | PCRE2_ENDANCHORED,
        [REGEX_FORBIDDING] = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL | PCRE2_CASELESS,
    };
    pcre2_compile_context *context = pcre2_compile_context_create(
        pcre2_general_context_create(from_arena, leave_to_arena, arena));
    bool is_ecma = use == REGEX_SEARCH;
    const char *text = is_ecma ? ecma_to_pcre(arena, regex->text) : regex->text;
    pcre2_set_newline(context, is_ecma ? PCRE2_NEWLINE_LF : PCRE2_NEWLINE_ANY);
    if (is_ecma)
        pcre2_set_compile_extra_options(context,
                                        PCRE2_EXTRA_ALT_BSUX | PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
    int fault;
    size_t offset;
    regex->code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                OPTIONS[use] | PCRE2_UTF | PCRE2_DOLLAR_ENDONLY |
                                    PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT,
                                &fault, &offset, context);
    if (regex->code)
        return NULL;
    PCRE2_UCHAR cause[256];
    pcre2_get_error_message(fault, cause, sizeof cause);
    if (is_ecma)
        return arena_format(arena, "is not a pattern that Reach can run: %s; mend or simplify it",
                            cause);
    return arena_format(arena, "is not a pattern that PCRE2 reads: %s, at byte %zu", cause, offset);
}

typedef struct {
    int64_t *work;
    size_t position;
} Meter;

/* PCRE2's own limit starts afresh at each position of a search, and a run such as `a*` is one step
 * to it however long. */
static int take_step(pcre2_callout_block *step, void *context)
{
    Meter *meter = context;
    int64_t moved = (int64_t)step->current_position - (int64_t)meter->position;
    meter->position = step->current_position;
    *meter->work -= 1 + llabs(moved) / BYTES_A_STEP;
    return *meter->work < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

bool regex_matches(const Regex *regex, const char *text, size_t size, int64_t *work)
{
    Meter meter = {work};
    pcre2_match_data *data = allocated(pcre2_match_data_create(1, NULL));
    pcre2_match_context *context = allocated(pcre2_match_context_create(NULL));
    pcre2_set_callout(context, take_step, &meter);
    pcre2_set_heap_limit(context, MOST_HEAP_KIB);
    int verdict = pcre2_match(regex->code, (PCRE2_SPTR)text, size, 0, 0, data, context);
    pcre2_match_context_free(context);
    pcre2_match_data_free(data);
    *work = verdict < PCRE2_ERROR_NOMATCH ? -1 : *work - 1 - (int64_t)size / BYTES_A_STEP;
    return verdict >= 0;
}
