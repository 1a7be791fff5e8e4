#include "base/scrub.h"

#include <ctype.h>
#include <sys/param.h>
#include <unistr.h>

#include "base/value.h"

enum {
    SHORTEST_LINE = 16, /* a shorter one of a key's file is its frame, such as "{" */
    MOST_LINES = 64,
    SHORTEST_RARE = 6,   /* anything shorter turns up in other data by chance */
    LONGEST_CHANCE = 64, /* short ones in a row */
};

typedef enum {
    MARK_NONE,
    MARK_SHORT,
    MARK_SECRET,
} Mark;

enum {
    URL_COMPONENT,
    URL_PATH,
    URL_FORM,
    URL_STYLES,
};

/* Searched for as Knuth, Morris and Pratt do, which needs no look back across reads. */
struct Needle {
    const char *text;
    size_t length;
    uint32_t *fallback; /* for each prefix: the longest shorter one that it ends in */
    Mark mark;
    bool is_word;
};

/* How a JSON library writes a string. */
typedef struct {
    bool has_capitals; /* among its hex digits */
    bool is_ascii;
    bool escapes_slash;
    const char *as_units; /* characters that it writes as \uXXXX */
} Dialect;

static const Dialect DIALECTS[] = {
    {false, false, false, ""},       /* JavaScript, jq */
    {false, true, false, ""},        /* Python */
    {false, true, true, ""},         /* PHP */
    {false, false, false, "<>&"},    /* Go */
    {false, false, false, "<>&='"},  /* Gson */
    {true, true, false, ""},         /* jansson */
    {true, true, false, "<>&'+\"`"}, /* .NET */
};

static bool is_short(const char *text)
{
    size_t length = strlen(text);
    size_t digits = 0;
    size_t letters = 0;
    for (; *text; text++) {
        digits += isdigit((unsigned char)*text) != 0;
        letters += isalpha((unsigned char)*text) != 0;
    }
    return length < (MAX(digits, letters) == length ? SHORTEST_RARE_WORD : SHORTEST_RARE);
}

static bool is_of_word(char character)
{
    return isalnum((unsigned char)character) || (character && strchr("+/=-_.~%\\", character));
}

static void add_needle(Scrubber *scrubber, Arena *arena, const char *text)
{
    for_each(known, *scrubber)
        if (equal(known->text, text))
            return;
    Needle needle = {arena_copy(arena, text), strlen(text),
                     .mark = is_short(text) ? MARK_SHORT : MARK_SECRET, .is_word = true};
    for (const char *at = text; *at; at++)
        needle.is_word &= is_of_word(*at);
    needle.fallback = arena_alloc(arena, (needle.length + 1) * sizeof(uint32_t));
    for (uint32_t end = 1, border = 0; end < needle.length; end++) {
        while (border && text[end] != text[border])
            border = needle.fallback[border];
        border += text[end] == text[border];
        needle.fallback[end + 1] = border;
    }
    list_add(arena, scrubber, needle);
}

static void write_in_dialect(FILE *stream, const char *text, const Dialect *dialect)
{
    static const char SHORT[] = "\"\\\b\f\n\r\t/";
    for (const char *end = text + strlen(text); text < end;) {
        ucs4_t character;
        size_t length = (size_t)u8_mbtouc(&character, (const uint8_t *)text, (size_t)(end - text));
        const char *brief = *text == '/' && !dialect->escapes_slash ? NULL : strchr(SHORT, *text);
        uint16_t units[2];
        if (strchr(dialect->as_units, *text) || (character < ' ' && !brief) ||
            (character > 0x7f && dialect->is_ascii))
            for (int i = 0, count = u16_uctomb(units, character, 2); i < count; i++)
                fprintf(stream, dialect->has_capitals ? "\\u%04X" : "\\u%04x", units[i]);
        else if (brief)
            fprintf(stream, "\\%c", "\"\\bfnrt/"[brief - SHORT]);
        else
            fwrite(text, 1, length, stream);
        text += length;
    }
}

static void write_in_url(FILE *stream, const char *text, size_t style)
{
    const char *plain = style == URL_PATH ? "-._~/" : "-._~";
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at == ' ' && style == URL_FORM)
            fputc('+', stream);
        else
            fprintf(stream, isalnum(*at) || strchr(plain, *at) ? "%c" : "%%%02X", *at);
}

/* A shell joins the lines of a key with spaces, and grep picks one. */
static void add_lines(Scrubber *scrubber, Arena *arena, const char *secret)
{
    char *rest = arena_copy(arena, secret);
    size_t count = 0;
    for (const char *line; count < MOST_LINES && (line = strsep(&rest, "\r\n"));)
        if (strlen(line) >= SHORTEST_LINE) {
            add_needle(scrubber, arena, line);
            count++;
        }
}

void scrubber_add(Scrubber *scrubber, Arena *arena, const char *secret)
{
    add_needle(scrubber, arena, secret);
    add_lines(scrubber, arena, secret);
    for (size_t i = 0; i < COUNT(DIALECTS) + URL_STYLES; i++) {
        SCOPED_MEMORY char *escaped = NULL;
        size_t size;
        FILE *stream = allocated(open_memstream(&escaped, &size));
        if (i < URL_STYLES)
            write_in_url(stream, secret, i);
        else
            write_in_dialect(stream, secret, &DIALECTS[i - URL_STYLES]);
        add_needle(scrubber, arena, allocated(fclose(stream) == 0 ? escaped : NULL));
    }
}

Scrubber scrubber_copy(const Scrubber *scrubber, Arena *arena)
{
    Scrubber copy = {0};
    for_each(needle, *scrubber)
        list_add(arena, &copy, *needle);
    return copy;
}

/* Looks at the held bytes from `at` on, and returns how much of the needle they end in. */
static size_t mark_matches(Scrub *scrub, const Needle *needle, size_t matched, size_t at)
{
    const char *text = scrub->held.data;
    for (size_t marked = 0; at < scrub->held.size; at++) {
        if (!matched) {
            const char *first = memchr(text + at, *needle->text, scrub->held.size - at);
            if (!first)
                break;
            at = (size_t)(first - text);
        }
        while (matched && text[at] != needle->text[matched])
            matched = needle->fallback[matched];
        matched += text[at] == needle->text[matched];
        if (matched < needle->length)
            continue;
        for (marked = MAX(marked, at + 1 - matched); marked <= at; marked++)
            scrub->marks.data[marked] = (char)MAX((Mark)scrub->marks.data[marked], needle->mark);
        matched = needle->fallback[matched];
    }
    return matched;
}

/* Whether the text before a word, the last byte first, ends in an escape, a colour code or an
 * option's letter, none of which is part of the word. */
static bool ends_in_prefix(const char *before)
{
    static const char HEX[] = "0123456789abcdefABCDEF";
    size_t hex = strspn(before, HEX);
    const char *colour = before + 1 + strspn(before + 1, "0123456789");
    return before[1] == '\\' ||
           (hex >= 2 && (before[2] == '%' || starts_with(before + 2, "x\\"))) ||
           (hex >= 4 && starts_with(before + 4, "u\\")) ||
           (*before == 'm' && (*colour == '[' || *colour == ';')) ||
           (isalpha((unsigned char)*before) && before[1] == '-' && strchr(" \t\n\"'", before[2]));
}

/* Whether the word or number that ends in `edge` goes on with `beside`, as 1234 does in 1234.50. */
static bool goes_on(unsigned char edge, const char *beside)
{
    unsigned char next = (unsigned char)beside[0];
    if (isalpha(edge))
        return isalpha(next);
    return isdigit(edge) && isdigit(next == '.' || next == '-' ? (unsigned char)beside[1] : next);
}

static bool is_glue(char character)
{
    return isalnum((unsigned char)character) || character == '-' || character == '_';
}

/* For the held bytes from `at` to `end`, which are a short secret's. */
static bool stands_alone(Scrub *scrub, size_t at, size_t end)
{
    const char *text = scrub->held.data;
    const char *before = ends_in_prefix(scrub->before) ? "" : scrub->before;
    if (scrub->is_inside || end - at > LONGEST_CHANCE)
        return true;
    if (goes_on((unsigned char)text[at], before) ||
        goes_on((unsigned char)text[end - 1], text + end) ||
        (isalnum((unsigned char)*before) && isalnum((unsigned char)text[end])))
        return false;
    scrub->doubts += is_glue(*before) || is_glue(text[end]);
    return true;
}

/* A short secret waits until what follows it is known. */
static bool is_undecided(const Scrub *scrub, size_t at, size_t end, size_t certain)
{
    char next = scrub->held.data[end];
    return !scrub->is_inside && end - at <= LONGEST_CHANCE &&
           (end == certain || (end + 1 == scrub->held.size && (next == '.' || next == '-')));
}

static void remember(Scrub *scrub, size_t at, size_t end)
{
    size_t most = sizeof scrub->before - 1;
    size_t added = MIN(end - at, most);
    memmove(scrub->before + added, scrub->before, most - added);
    for (size_t i = 0; i < added; i++)
        scrub->before[i] = scrub->held.data[end - 1 - i];
}

static size_t end_of_run(const char *marks, size_t at, size_t size)
{
    static const char NONE[256];
    size_t end = at;
    while (!marks[at] && end + sizeof NONE <= size && memcmp(marks + end, NONE, sizeof NONE) == 0)
        end += sizeof NONE;
    while (end < size && marks[end] == marks[at])
        end++;
    return end;
}

/* No later match can reach the first `certain` bytes. */
static void release(Scrub *scrub, size_t certain, bool is_last, Buffer *clean)
{
    size_t at = 0;
    for (size_t end; at < certain; at = end) {
        Mark mark = (Mark)scrub->marks.data[at];
        end = end_of_run(scrub->marks.data, at, certain);
        if (mark == MARK_SHORT && !is_last && is_undecided(scrub, at, end, certain))
            break;
        bool is_secret = mark == MARK_SHORT ? stands_alone(scrub, at, end) : mark == MARK_SECRET;
        if (!is_secret)
            buffer_add(clean, scrub->held.data + at, end - at);
        else if (scrub->goes_to_tool)
            memset(buffer_extend(clean, end - at), '*', end - at);
        else if (!scrub->is_inside)
            buffer_add_text(clean, REDACTED);
        scrub->is_inside = is_secret;
        remember(scrub, at, end);
    }
    buffer_drop(&scrub->held, at);
    buffer_drop(&scrub->marks, at);
}

/* To hold back just what starts a secret would let a tool guess one a byte at a time. So this is
 * the last word, or else the last line, as far as the longest secret could reach. */
static size_t blind_doubt(const Scrub *scrub)
{
    size_t longest = 0;
    bool are_words = true;
    for_each(needle, *scrub->scrubber) {
        longest = MAX(longest, needle->length);
        are_words &= needle->is_word;
    }
    size_t count = 0;
    for (const char *end = scrub->held.data + scrub->held.size;
         count < MIN(longest, scrub->held.size) &&
         (are_words ? is_of_word(end[-1]) : end[-1] != '\n');
         end--)
        count++;
    return count;
}

void scrub_more(Scrub *scrub, const char *data, size_t size, Buffer *clean)
{
    size_t count = scrub->scrubber ? scrub->scrubber->count : 0;
    if (!count) {
        buffer_add(clean, data, size);
        return;
    }
    size_t start = scrub->held.size;
    scrub->matched = scrub->matched ?: allocate(count * sizeof *scrub->matched);
    memcpy(buffer_extend(&scrub->held, size), data, size);
    memset(buffer_extend(&scrub->marks, size), MARK_NONE, size);
    size_t doubtful = scrub->goes_to_tool ? blind_doubt(scrub) : 0;
    for (size_t i = 0; i < count; i++) {
        scrub->matched[i] =
            mark_matches(scrub, &scrub->scrubber->items[i], scrub->matched[i], start);
        doubtful = MAX(doubtful, scrub->matched[i]);
    }
    release(scrub, scrub->held.size - doubtful, false, clean);
}

void scrub_end(Scrub *scrub, Buffer *clean)
{
    release(scrub, scrub->held.size, true, clean);
    buffer_free(&scrub->held);
    buffer_free(&scrub->marks);
    free(scrub->matched);
    *scrub = (Scrub){scrub->scrubber, scrub->goes_to_tool, .doubts = scrub->doubts};
}

static Buffer scrubbed(const Scrubber *scrubber, const char *data, size_t size)
{
    Scrub scrub = {scrubber};
    Buffer clean = {0};
    scrub_more(&scrub, data, size, &clean);
    scrub_end(&scrub, &clean);
    return clean;
}

const char *scrub_text(const Scrubber *scrubber, Arena *arena, const char *text)
{
    if (!text || !scrubber->count)
        return text;
    SCOPED(buffer_free) Buffer clean = scrubbed(scrubber, text, strlen(text));
    return arena_copy(arena, buffer_text(&clean));
}

Strings scrub_strings(const Scrubber *scrubber, Arena *arena, Strings texts)
{
    Strings clean = {0};
    for_each(text, texts)
        list_add(arena, &clean, scrub_text(scrubber, arena, *text));
    return clean;
}

static json_t *without_secrets(const json_t *value, const void *scrubber)
{
    if (!json_is_string(value) && !json_is_number(value))
        return NULL;
    SCOPED(arena_free) Arena arena = {0};
    const char *text = value_spelling(&arena, value);
    size_t size = json_is_string(value) ? json_string_length(value) : strlen(text);
    SCOPED(buffer_free) Buffer clean = scrubbed(scrubber, text, size);
    bool is_same = clean.size == size && memcmp(buffer_text(&clean), text, size) == 0;
    return is_same ? NULL : json_output(clean.data, clean.size);
}

json_t *scrub_json(const Scrubber *scrubber, const json_t *value)
{
    return scrubber->count ? value_map_with_keys(value, without_secrets, scrubber)
                           : json_incref((json_t *)value);
}
