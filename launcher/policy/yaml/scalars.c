#include "policy/yaml/scalars.h"

#include <fnmatch.h>
#include <math.h>

#include "base/strings.h"
#include "base/words.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

typedef enum {
    FORM_SETTLED,  /* text, or what JSON spells so too */
    FORM_NUMBER,   /* one to every YAML reader, but not to JSON: +1, .5, 0x10 */
    FORM_EXPONENT, /* a number to JSON and YAML 1.2, and text to YAML 1.1: 1e3 */
    FORM_DISPUTED, /* 010, 0o7, 1_000, 1:30, .inf */
    FORM_FLAG,     /* true or false to some: yes, off */
} Form;

static bool is_made_of(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

static Form form_of_word(const char *text)
{
    static const Word FLAGS[] = {{"true"}, {"false"}, {"yes"}, {"no"}, {"on"}, {"off"}, {0}};
    return word_find(FLAGS, text) &&
                   fnmatch("@([Tt]rue|TRUE|[Ff]alse|FALSE)", text, FNM_EXTMATCH) != 0
               ? FORM_FLAG
               : FORM_SETTLED;
}

/* As in 1:30 or 190:20:30.15. */
static bool is_base_60(const char *text)
{
    const char *at = text + strspn(text, DIGITS "_");
    if (at == text || *at != ':')
        return false;
    for (size_t size; *at == ':'; at += 1 + size) {
        size = strspn(at + 1, DIGITS);
        if (size != 1 && !(size == 2 && at[1] < '6'))
            return false;
    }
    return *at ? *at == '.' && !at[1 + strspn(at + 1, DIGITS "_")] : *text != '0';
}

static Form form_of_decimal(const char *text, const char *digits)
{
    size_t whole = strspn(digits, DIGITS "_");
    bool has_point = digits[whole] == '.';
    size_t fraction = has_point ? strspn(digits + whole + 1, DIGITS "_") : 0;
    const char *exponent = digits + whole + has_point + fraction;
    bool has_sign = *exponent && (exponent[1] == '+' || exponent[1] == '-');
    if (!strspn(digits + (*digits == '.'), DIGITS) ||
        (*exponent && !(strchr("eE", *exponent) && is_made_of(exponent + 1 + has_sign, DIGITS))))
        return FORM_SETTLED;
    bool is_padded = *digits == '0' && whole > 1;
    bool is_json = *text != '+' && whole && !is_padded && (fraction || !has_point);
    if (strchr(digits, '_') || (is_padded && !has_point) || (!whole && digits != text) ||
        !isfinite(strtod(text, NULL)))
        return FORM_DISPUTED;
    if (*exponent && !(has_point && has_sign))
        return is_json ? FORM_EXPONENT : FORM_DISPUTED;
    return is_json ? FORM_SETTLED : FORM_NUMBER;
}

static Form form_of(const Node *node)
{
    const char *text = node->text;
    const char *digits = text + (*text == '+' || *text == '-');
    if (node->kind != NODE_SCALAR || !node->is_plain)
        return FORM_SETTLED;
    if (!strspn(digits, DIGITS "."))
        return form_of_word(text);
    if (starts_with(digits, "0x") && is_made_of(digits + 2, HEX_DIGITS "_"))
        return digits == text && !strchr(text, '_') && strtod(text, NULL) < 0x1p63 ? FORM_NUMBER
                                                                                   : FORM_DISPUTED;
    if ((starts_with(digits, "0o") && is_made_of(digits + 2, "01234567_")) ||
        (starts_with(digits, "0b") && is_made_of(digits + 2, "01_")) || is_base_60(digits) ||
        strcasecmp(digits, ".inf") == 0 || strcasecmp(text, ".nan") == 0)
        return FORM_DISPUTED;
    return form_of_decimal(text, digits);
}

/* Of a FORM_NUMBER. */
static const char *in_json(Arena *arena, const char *text)
{
    if (starts_with(text, "0x"))
        return arena_format(arena, "%llu", strtoull(text, NULL, 16));
    const char *digits = text + strspn(text, "+-");
    digits += strspn(digits, "0");
    int whole = (int)strspn(digits, DIGITS);
    bool has_point = digits[whole] == '.';
    const char *fraction = digits + whole + has_point;
    return arena_format(arena, "%s%s%.*s%s%s%s", *text == '-' ? "-" : "", whole ? "" : "0", whole,
                        digits, has_point ? "." : "",
                        has_point && !strspn(fraction, DIGITS) ? "0" : "", fraction);
}

static void refuse(const Node *node, Form form, Problems *problems)
{
    if (form == FORM_NUMBER)
        problem_add(problems, node->line,
                    "`%.80s` is a number to YAML; put quotes around it if it is text, or else "
                    "write %.80s",
                    node->text, in_json(problems->arena, node->text));
    else
        problem_add(problems, node->line,
                    "YAML readers differ on what `%.80s` is; put quotes around it if it is text, "
                    "or else write %s",
                    node->text,
                    form == FORM_FLAG ? "true or false"
                                      : "the number in plain decimal digits, such as 1000 or -0.5");
}

const Node *scalars_settle(const Node *node, Expected expected, Problems *problems)
{
    Form form = form_of(node);
    if (form == FORM_SETTLED && !node->entries.count)
        return node;
    Node *copy = tree_copy(problems->arena, node);
    if (form == FORM_NUMBER && !expected.is_text)
        copy->text = in_json(problems->arena, node->text);
    else if (form > FORM_NUMBER && expected.is_text)
        copy->is_plain = false;
    else if (form != FORM_SETTLED && !(form == FORM_EXPONENT && expected.is_number))
        refuse(node, form, problems);
    for_each(entry, copy->entries) {
        /* Quoted keys are JSON's, where 1e3 is a number. */
        Expected inner = entry->key ? (Expected){.is_number = !entry->key->is_plain} : expected;
        entry->value = scalars_settle(entry->value, inner, problems);
    }
    return copy;
}

void scalar_check_listed(const Node *node, Problems *problems)
{
    Form form = form_of(node);
    if (form == FORM_NUMBER || form == FORM_DISPUTED)
        refuse(node, form, problems);
}

void scalar_check_decimal(const Node *node, Problems *problems)
{
    const char *digits = node->text + strspn(node->text, "0");
    if (node->is_plain && digits != node->text && is_made_of(digits, "01234567") && digits[1])
        problem_add(problems, node->line,
                    "YAML readers differ on what `%.80s` is, since some read it in octal; write "
                    "the number without a leading zero",
                    node->text);
}
