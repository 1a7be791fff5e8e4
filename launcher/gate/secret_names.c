#include "gate/secret_names.h"

#include <ctype.h>

#include "base/fold.h"
#include "base/scrub.h"

#define NAME_CHARACTERS "-_.0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SHELL_MARKS ";|&`<>()\n"

/* A folded name ends in one, as `db_password` and `clientSecret` do. */
static const char *const ENDINGS[] = {
    "password",  "passwd",    "passphrase", "secret",     "token",        "apikey",
    "accesskey", "secretkey", "privatekey", "credential", "credentials",  "authorization",
    "cookie",    "cvv",       "cvc",        "密码",       "pwd",          "jwt",
    "passwords", "secrets",   "apikeys",    "cookies",    "accesstokens",
};

/* Too short to go by as an ending. */
static const char *const WHOLE_NAMES[] = {"pass", "dbpass", "auth", "bearer"};

/* These mark a place in a list, or a request, and open nothing. */
static const char *const HARMLESS[] = {
    "pagetoken", "nexttoken",   "continuationtoken", "paginationtoken",
    "synctoken", "cursortoken", "idempotencytoken",
};

static bool ends_in_any(const char *name, const char *const *endings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ends_with(name, endings[i]))
            return true;
    return false;
}

bool is_secret_name(const Manifest *manifest, const char *name)
{
    SCOPED(arena_free) Arena arena = {0};
    char *folded = arena_copy(&arena, fold_name(&arena, name));
    for (size_t end = strlen(folded); end && isdigit((unsigned char)folded[end - 1]);)
        folded[--end] = '\0';
    bool is_whole = false;
    for (size_t i = 0; i < COUNT(WHOLE_NAMES); i++)
        is_whole |= equal(folded, WHOLE_NAMES[i]);
    return (is_whole || ends_in_any(folded, ENDINGS, COUNT(ENDINGS))) &&
           !ends_in_any(folded, HARMLESS, COUNT(HARMLESS)) &&
           !texts_contain_alike(manifest->recorded, name);
}

bool mentions_secret_name(const char *text)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *folded = fold_name(&arena, text);
    for (size_t i = 0; i < COUNT(ENDINGS); i++)
        if (strstr(folded, ENDINGS[i]))
            return true;
    return false;
}

bool may_be_hidden(const char *word)
{
    return *word != '-' && !strpbrk(word, " \t" SHELL_MARKS) && !strstr(word, "${") &&
           access(word, F_OK) < 0;
}

static const char *without_url_password(Arena *arena, const char *text)
{
    const char *start = strstr(text, "://");
    if (!start)
        return text;
    start += strlen("://");
    const char *end = memrchr(start, '@', strcspn(start, "/?# \t" SHELL_MARKS));
    const char *colon = end ? memchr(start, ':', (size_t)(end - start)) : NULL;
    return colon ? arena_format(arena, "%.*s:" REDACTED "%s", (int)(colon - text), text, end)
                 : text;
}

const char *without_inline_secret(Arena *arena, const Manifest *manifest, const char *text)
{
    size_t length = strspn(text, NAME_CHARACTERS);
    bool is_header = starts_with(text + length, ": ");
    if ((text[length] != '=' && !is_header) || starts_with(text, "--no-") ||
        starts_with(text, "PWD=") || !is_secret_name(manifest, arena_slice(arena, text, length)))
        return without_url_password(arena, text);
    const char *value = text + length + 1 + is_header;
    size_t scheme = is_header ? strspn(value, NAME_CHARACTERS) : 0; /* as in `Bearer` */
    value += scheme && value[scheme] == ' ' ? scheme + 1 : 0;
    return *value && may_be_hidden(value)
               ? arena_format(arena, "%.*s" REDACTED, (int)(value - text), text)
               : text;
}

Strings without_secret_options(Arena *arena, const Manifest *manifest, Strings command)
{
    Strings shown = {0};
    bool follows_name = false;
    for_each(word, command) {
        list_add(arena, &shown,
                 follows_name && may_be_hidden(*word)
                     ? REDACTED
                     : without_inline_secret(arena, manifest, *word));
        follows_name = starts_with(*word, "--") && !starts_with(*word, "--no-") &&
                       !strchr(*word, '=') && is_secret_name(manifest, *word);
    }
    return shown;
}
