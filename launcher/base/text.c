#include "base/text.h"

#include <ctype.h>
#include <sys/param.h>
#include <unictype.h>
#include <unistr.h>

#include "base/cleanup.h"

#define REPLACEMENT "\xef\xbf\xbd"

enum {
    REPLACEMENT_CHARACTER = 0xfffd, /* what u8_mbtouc makes of bytes that are not UTF-8 */
    LONGEST_WORD = 64,
};

typedef enum {
    FOR_OUTPUT,
    FOR_NAME,
    FOR_TERMINAL,
    FOR_DOCUMENT,
} Purpose;

static bool is_hidden(ucs4_t character)
{
    return uc_is_general_category_withtable(character, UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Cf |
                                                           UC_CATEGORY_MASK_Zl |
                                                           UC_CATEGORY_MASK_Zp);
}

/* Returns UTF-8 that the caller frees. `size` is that of the data, and then that of the text. */
static char *to_text(const char *data, size_t *size, Purpose purpose)
{
    const uint8_t *end = (const uint8_t *)data + *size;
    char *text = NULL;
    FILE *stream = allocated(open_memstream(&text, size));
    for (const uint8_t *at = (const uint8_t *)data; at < end;) {
        ucs4_t character;
        size_t length = (size_t)u8_mbtouc(&character, at, (size_t)(end - at));
        bool is_stray = character == REPLACEMENT_CHARACTER &&
                        !(purpose == FOR_DOCUMENT && starts_with((const char *)at, REPLACEMENT));
        if (!is_stray && !(purpose >= FOR_TERMINAL && is_hidden(character)))
            fwrite_unlocked(at, 1, length, stream);
        else if (purpose == FOR_OUTPUT)
            fputs(REPLACEMENT, stream);
        else
            for (size_t i = 0; i < length; i++)
                fprintf(stream, "%s%02x", purpose == FOR_TERMINAL ? "\\x" : REPLACEMENT, at[i]);
        at += length;
    }
    return allocated(fclose(stream) == 0 ? text : NULL);
}

static json_t *json_from(const char *data, size_t size, Purpose purpose)
{
    SCOPED_MEMORY char *text = to_text(data, &size, purpose);
    return json_stringn_nocheck(text, size);
}

void json_setup(void)
{
    json_set_alloc_funcs(allocate, free);
    json_object_seed(arc4random());
}

json_t *json_name(const char *name)
{
    if (!name)
        return json_null();
    bool is_clean = !u8_check((const uint8_t *)name, strlen(name)) && !strstr(name, REPLACEMENT);
    return is_clean ? json_string_nocheck(name) : json_from(name, strlen(name), FOR_NAME);
}

json_t *json_bytes(const char *data, size_t size)
{
    return json_from(data, size, FOR_NAME);
}

const char *name_from_json(Arena *arena, const char *text)
{
    char *name = arena_alloc(arena, strlen(text) + 1);
    for (char *to = name; *text; to++) {
        long byte = starts_with(text, REPLACEMENT) ? hex_number(text + strlen(REPLACEMENT), 2) : -1;
        *to = (char)(byte < 0 ? *text : byte);
        text += byte < 0 ? 1 : strlen(REPLACEMENT) + 2;
    }
    return name;
}

json_t *json_names(Strings names)
{
    json_t *array = json_array();
    for_each(name, names)
        json_array_append_new(array, json_name(*name));
    return array;
}

json_t *json_output(const char *data, size_t size)
{
    return size ? json_from(data, size, FOR_OUTPUT) : json_string("");
}

bool json_flag_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_at(object, key) ?: "";
}

const char *json_string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

uint64_t json_count_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

uint64_t json_count_up(json_t *object, const char *key, uint64_t more)
{
    uint64_t earlier = json_count_at(object, key);
    uint64_t sum = earlier + more;
    json_object_set_new_nocheck(object, key, json_integer((json_int_t)sum));
    return earlier;
}

json_t *json_part(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

unsigned json_depth(const json_t *value)
{
    unsigned deepest = 0;
    size_t index;
    const char *key;
    json_t *item;
    json_array_foreach(value, index, item) {
        unsigned depth = json_depth(item);
        deepest = MAX(deepest, depth);
    }
    json_object_foreach((json_t *)value, key, item) {
        unsigned depth = json_depth(item);
        deepest = MAX(deepest, depth);
    }
    return deepest + (json_is_array(value) || json_is_object(value));
}

/* With 15 digits 19.9 stays as it is, but a few numbers need 17. */
static bool needs_all_digits(const json_t *value)
{
    size_t index;
    const char *key;
    json_t *item;
    json_array_foreach(value, index, item)
        if (needs_all_digits(item))
            return true;
    json_object_foreach((json_t *)value, key, item)
        if (needs_all_digits(item))
            return true;
    char brief[32];
    return json_is_real(value) && snprintf(brief, sizeof brief, "%.15g", json_real_value(value)) &&
           strtod(brief, NULL) != json_real_value(value);
}

char *json_line(const json_t *value)
{
    size_t digits = needs_all_digits(value) ? 17 : 15;
    return allocated(
        json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits)));
}

static char *escape(Arena *arena, const char *text, Purpose purpose)
{
    size_t size = strlen(text);
    SCOPED_MEMORY char *escaped = to_text(text, &size, purpose);
    return arena_copy(arena, escaped);
}

char *printable(Arena *arena, const char *text)
{
    return escape(arena, text, FOR_TERMINAL);
}

char *visible(Arena *arena, const char *text)
{
    return escape(arena, text, FOR_DOCUMENT);
}

void print_line(FILE *stream, const char *format, ...)
{
    SCOPED(arena_free) Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    fprintf(stream, "%s\n", printable(&arena, arena_vformat(&arena, format, arguments)));
    va_end(arguments);
}

void buffer_add_line(Buffer *buffer, const char *format, ...)
{
    SCOPED(arena_free) Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_text(buffer, printable(&arena, arena_vformat(&arena, format, arguments)));
    va_end(arguments);
    buffer_add_text(buffer, "\n");
}

void buffer_add_json(Buffer *buffer, const json_t *value)
{
    SCOPED_MEMORY char *line = json_line(value);
    buffer_add_text(buffer, line);
    buffer_add_text(buffer, "\n");
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours each count one. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_WORD);
    size_t columns = strnlen(b, LONGEST_WORD);
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1U,
                           cost[i - 1][j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0U : 1U));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (unsigned char)best;
        }
    return cost[rows][columns];
}

void spelling_offer(Spelling *spelling, const char *candidate)
{
    size_t distance = edit_distance(spelling->typed, candidate);
    size_t length = strlen(spelling->typed);
    bool is_near = distance <= MAX(length, strlen(candidate)) / 3 + (length > 3) ||
                   (length >= 3 && strcasestr(candidate, spelling->typed));
    if (is_near && (!spelling->best || distance < spelling->distance)) {
        spelling->best = candidate;
        spelling->distance = distance;
    }
}

const char *spelling_advice(Arena *arena, const Spelling *spelling, const char *otherwise)
{
    return spelling->best ? arena_format(arena, "; did you mean `%s`?", spelling->best) : otherwise;
}
