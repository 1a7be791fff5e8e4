#include "policy/yaml/characters.h"

#include <unictype.h>
#include <unistr.h>

#include "base/strings.h"
#include "policy/yaml/syntax.h"

enum {
    ZERO_WIDTH_NON_JOINER = 0x200c,
    ZERO_WIDTH_JOINER = 0x200d,
    KEYCAP = 0x20e3,
    BLANK_BRAILLE = 0x2800,
    AS_TEXT = 0xfe0e,
    AS_EMOJI = 0xfe0f,
    LONGEST_INVISIBLE_RUN = 3,
};

Bytes characters_decode(Arena *arena, Bytes text)
{
    if (text.size >= 3 && memcmp(text.data, BYTE_ORDER_MARK, 3) == 0)
        return (Bytes){text.data + 3, text.size - 3};
    const uint8_t *bytes = (const uint8_t *)text.data;
    bool is_big_endian = text.size >= 2 && bytes[0] == 0xfe && bytes[1] == 0xff;
    bool is_little_endian = text.size >= 2 && bytes[0] == 0xff && bytes[1] == 0xfe;
    if (!(is_big_endian || is_little_endian) || text.size % 2)
        return text;
    size_t count = text.size / 2 - 1;
    SCOPED_MEMORY uint16_t *units = allocate(text.size);
    for (size_t i = 0; i < count; i++)
        units[i] =
            (uint16_t)(bytes[2 * i + 2 + is_little_endian] << 8 | bytes[2 * i + 2 + is_big_endian]);
    size_t size = 0;
    SCOPED_MEMORY char *decoded = (char *)u16_to_u8(units, count, NULL, &size);
    return decoded ? (Bytes){arena_slice(arena, decoded, size), size} : text;
}

/* Takes the next character off the text; 0 at its end. */
static ucs4_t take(Bytes *text)
{
    ucs4_t character = 0;
    size_t size =
        text->size ? (size_t)u8_mbtouc(&character, (const uint8_t *)text->data, text->size) : 0;
    *text = (Bytes){text->data + size, text->size - size};
    return character;
}

static bool is_invisible(ucs4_t character)
{
    return character >= 0x80 && (uc_is_property_default_ignorable_code_point(character) ||
                                 (character >= 0xfff9 && character <= 0xfffb));
}

static bool looks_like_a_space(ucs4_t character)
{
    return character == BLANK_BRAILLE ||
           (character >= 0x80 && uc_is_general_category_withtable(character, UC_CATEGORY_MASK_Zs));
}

static void refuse(Problems *problems, int line, ucs4_t character, const char *what)
{
    char text[8] = "";
    u8_uctomb((uint8_t *)text, character, sizeof text - 1);
    const char *named = syntax_lookalike(text);
    problem_add(problems, line,
                "the line holds %s, or write it as \\%c%0*X inside double quotes if it is meant",
                named ?: arena_format(problems->arena, "U+%04X, %s; remove it", character, what),
                character > 0xffff ? 'U' : 'u', character > 0xffff ? 8 : 4, character);
}

static const char *fault_anywhere(ucs4_t character)
{
    if (character == 0x85 || character == 0x2028 || character == 0x2029)
        return "which ends a line for some readers and not for others";
    if ((character >= 0x202a && character <= 0x202e) ||
        (character >= 0x2066 && character <= 0x2069))
        return "which changes the order in which text is shown";
    if (character >= 0xe0000 && character <= 0xe007f)
        return "a tag character, which spells text that nobody sees";
    if ((character && character < ' ' && !strchr("\t\r\n", (int)character)) ||
        (character >= 0x7f && character < 0xa0))
        return "a control character";
    return NULL;
}

bool characters_check_file(Bytes source, Problems *problems)
{
    size_t known = problems->list.count;
    if (u8_check((const uint8_t *)source.data, source.size) || memchr(source.data, 0, source.size))
        return true; /* the parser says where it stops being UTF-8 */
    int line = 1;
    for (size_t run = 0; source.size && !problems->overflowed;) {
        ucs4_t character = take(&source);
        line += character == '\n';
        run = is_invisible(character) ? run + 1 : 0;
        if (character >= ' ' && character < 0x7f)
            continue;
        if (character == '\r' && (!source.size || *source.data != '\n'))
            problem_add(problems, line,
                        "the line holds a carriage return without a line feed, which ends a line "
                        "for some readers and not for others; save the file with LF or CRLF");
        else if (fault_anywhere(character))
            refuse(problems, line, character, fault_anywhere(character));
        else if (run == LONGEST_INVISIBLE_RUN + 1)
            refuse(problems, line, character, "one in a run of invisible characters");
    }
    return problems->list.count == known;
}

/* In emoji, and in Arabic and Indic words, these change what is drawn. */
static bool shows(ucs4_t before, ucs4_t character, ucs4_t after)
{
    if (character == AS_TEXT || character == AS_EMOJI)
        return after == KEYCAP ||
               (before >= 0x80 &&
                uc_is_general_category_withtable(before, UC_CATEGORY_MASK_S | UC_CATEGORY_MASK_P));
    return (character == ZERO_WIDTH_JOINER || character == ZERO_WIDTH_NON_JOINER) &&
           before >= 0x80 && after >= 0x80 &&
           (uc_is_general_category_withtable(before, UC_CATEGORY_MASK_S | UC_CATEGORY_MASK_M) ||
            uc_bidi_class(before) == UC_BIDI_AL);
}

void characters_check_scalar(Written scalar, Problems *problems)
{
    ucs4_t before = 0;
    for (ucs4_t character; (character = take(&scalar.typed)); before = character) {
        scalar.line += character == '\n';
        if (character < 0x80 || problems->overflowed)
            continue;
        ucs4_t after = take(&(Bytes){scalar.typed.data, scalar.typed.size});
        bool fakes_comment = scalar.is_plain && after == '#';
        bool is_at_an_end = scalar.is_plain && !scalar.is_prose && (!before || !after);
        if (looks_like_a_space(character) && (fakes_comment || is_at_an_end))
            refuse(problems, scalar.line, character, "which only looks like a space");
        else if (is_invisible(character) &&
                 (fakes_comment || !(scalar.is_prose || shows(before, character, after))))
            refuse(problems, scalar.line, character, "an invisible character");
    }
}
