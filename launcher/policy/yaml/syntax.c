#include "policy/yaml/syntax.h"

#include <ctype.h>

#include "base/strings.h"

static const struct {
    const char *text;
    const char *advice;
} LOOKALIKES[] = {
    {"\u00a0", "a no-break space (U+00A0); type a plain space"},
    {"\u3000", "a full-width space (U+3000); type a plain space"},
    {"\u200b", "a zero-width space (U+200B); remove it"},
    {"\ufeff", "a byte order mark (U+FEFF); remove it"},
    {"\uff1a", "a full-width colon; type `: `"},
    {"\uff0c", "a full-width comma; type `,`"},
    {"\u201c", "a curly quote; type a straight one"},
    {"\u201d", "a curly quote; type a straight one"},
    {"\u2018", "a curly quote; type a straight one"},
    {"\u2019", "a curly quote; type a straight one"},
    {"\u2013", "a dash (U+2013); type `-`"},
    {"```", "a code fence; remove the line"},
    {"~~~", "a code fence; remove the line"},
    {"\t", "a tab; indent with spaces"},
};

const char *syntax_lookalike(const char *text)
{
    for (size_t i = 0; i < COUNT(LOOKALIKES); i++)
        if (strstr(text, LOOKALIKES[i].text))
            return LOOKALIKES[i].advice;
    return NULL;
}

const char *syntax_lookalike_at(Bytes source, size_t offset)
{
    for (size_t i = 0; i < COUNT(LOOKALIKES); i++)
        for (size_t back = 0; back <= strlen(LOOKALIKES[i].text) && back <= offset; back++)
            if (offset <= source.size &&
                starts_with(source.data + offset - back, LOOKALIKES[i].text))
                return LOOKALIKES[i].advice;
    return NULL;
}

static int line_at_offset(Bytes source, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < offset && i < source.size; i++)
        line += source.data[i] == '\n';
    return line;
}

/* A line of the source without its comment. */
static const char *code_on_line(Arena *arena, Bytes source, int line)
{
    const char *start = source.data;
    const char *end = source.data + source.size;
    for (const char *next; line > 1 && (next = memchr(start, '\n', (size_t)(end - start))); line--)
        start = next + 1;
    const char *stop = start;
    while (stop < end && *stop != '\n' && *stop != '#')
        stop++;
    return arena_slice(arena, start, (size_t)(stop - start));
}

void syntax_report(const yaml_parser_t *parser, Bytes source, Problems *problems)
{
    const char *cause = allocated((char *)parser->problem);
    if (parser->error == YAML_READER_ERROR) {
        problem_add(problems, line_at_offset(source, parser->problem_offset),
                    "not UTF-8 text (%s); save the file as UTF-8", cause);
        return;
    }

    /* A look-alike often trips the parser only on the line after it. */
    int line = (int)parser->problem_mark.line + 1;
    for (int suspect = line; suspect > 0 && suspect >= line - 1; suspect--) {
        const char *advice = syntax_lookalike(code_on_line(problems->arena, source, suspect));
        if (advice) {
            problem_add(problems, suspect, "not valid YAML (%s): the line holds %s", cause, advice);
            return;
        }
    }
    if (strstr(cause, "Unicode character escape")) {
        problem_add(problems, line,
                    "not valid YAML (%s): it has no surrogate pairs; type the character itself, or "
                    "write it as in \\U0001F600",
                    cause);
        return;
    }
    const char *context = "";
    if (parser->context)
        context = arena_format(problems->arena, " %s from line %zu", parser->context,
                               parser->context_mark.line + 1);
    problem_add(problems, line,
                "not valid YAML: %s%s; check the indentation and brackets, and put quotes around "
                "text that holds `: ` or starts with one of *&{[@%%",
                cause, context);
}

/* Whether a line, after its indentation, starts as a key or a list's item does. */
static bool looks_like_an_entry(const char *text)
{
    size_t word = strcspn(text, " \t\r\n");
    return (word == 1 && *text == '-') || (word > 1 && text[word - 1] == ':');
}

/* YAML wants each further line indented, but libyaml lets a quote swallow the keys beneath it. */
void syntax_check_quoted(Bytes source, Bytes typed, int line, Problems *problems)
{
    const char *end = typed.data + typed.size;
    const char *at = memchr(typed.data, '\n', typed.size);
    if (!at)
        return;
    const char *above = memrchr(source.data, '\n', (size_t)(typed.data - source.data));
    const char *first = above ? above + 1 : source.data;
    size_t least = strspn(first, " -");
    least += first + least != typed.data; /* past the key */
    for (int next = line + 1; at; at = memchr(at + 1, '\n', (size_t)(end - at - 1)), next++) {
        size_t indent = strspn(at + 1, " \t");
        if (indent < least && looks_like_an_entry(at + 1 + indent)) {
            problem_add(problems, next,
                        "this line is part of the quoted text from line %d; close that quote, or "
                        "indent this line further",
                        line);
            return;
        }
    }
}

/* libyaml ends an anchor's name at any sign, and takes a `?` in brackets for a key's mark. */
void syntax_check_plain(Bytes source, Bytes typed, int line, Problems *problems)
{
    if (!typed.size)
        return;
    const char *name_end = typed.data + 1;
    while (*typed.data == '&' &&
           (isalnum((unsigned char)*name_end) || *name_end == '_' || *name_end == '-'))
        name_end++;
    if (*typed.data == '&' && !strchr(" \t\r\n,]}", *name_end))
        problem_add(problems, line,
                    "YAML readers differ on where this anchor's name ends; use letters, digits, "
                    "`_` and `-`, and put a space after it");
    if (typed.data > source.data && typed.data[-1] == '?')
        problem_add(problems, line,
                    "YAML readers differ on a word that starts with ? inside brackets; put quotes "
                    "around it");
}
