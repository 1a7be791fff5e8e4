#include "server/tool_list/terms.h"

#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>

/* Descriptions are few and terse, so that even these would count as rare. */
static const char STOP_WORDS[] =
    " a about all also am an and any are as at be been but by can could d did do does for from "
    "had has have he her him his i if in into is it its just ll m me my need needs of on or our "
    "please re s she should so t than that the their them then there these they this those to us "
    "ve want wants was we were what which will with would you your "
    "的 了 是 在 我 你 他 她 们 我们 吗 呢 吧 把 请 帮 帮我 一 下 一下 个 一个 这 那 这个 那个 有 "
    "和 ";

static bool is_unspaced(ucs4_t character)
{
    return uc_is_property_ideographic(character) || (character >= 0x3041 && character <= 0x30ff);
}

static void add_character(Buffer *terms, ucs4_t character)
{
    uint8_t bytes[6];
    buffer_add(terms, bytes, (size_t)u8_uctomb(bytes, uc_tolower(character), sizeof bytes));
}

static void end_word(Buffer *terms)
{
    if (terms->size && terms->data[terms->size - 1] != ' ')
        buffer_add_text(terms, " ");
}

static void add_next(Buffer *terms, ucs4_t last, ucs4_t next)
{
    if (is_unspaced(last) || is_unspaced(next) || (uc_is_lower(last) && uc_is_upper(next)))
        end_word(terms);
    if (is_unspaced(last) && is_unspaced(next)) {
        add_character(terms, last);
        add_character(terms, next);
        end_word(terms);
    }
    if (uc_is_alnum(next) || uc_is_general_category(next, UC_MARK))
        add_character(terms, next);
    else
        end_word(terms);
}

void terms_add(Buffer *terms, const char *text)
{
    size_t size;
    text = text ?: "";
    SCOPED_MEMORY uint8_t *normal =
        allocated(u8_normalize(UNINORM_NFKC, (const uint8_t *)text, strlen(text) + 1, NULL, &size));
    ucs4_t last = 0;
    ucs4_t next;
    for (const uint8_t *at = normal; (at = u8_next(&next, at)); last = next)
        add_next(terms, last, next);
    end_word(terms);
}

void terms_add_query(Buffer *query, const char *text)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer terms = {0};
    terms_add(&terms, text);
    for (char *rest = terms.data, *word; (word = strsep(&rest, " ")) && *word;) {
        const char *quoted = arena_format(&arena, "\"%s\"", word);
        if (strstr(STOP_WORDS, arena_format(&arena, " %s ", word)) ||
            strstr(buffer_text(query), quoted))
            continue;
        buffer_add_text(query, query->size ? " OR " : "");
        buffer_add_text(query, quoted);
    }
}
