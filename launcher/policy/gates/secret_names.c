#include "policy/gates/secret_names.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/fold.h"
#include "base/scrub.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS "-_.0123456789" LETTERS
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

/* The password of the URL whose `://` is at `at`; zero where it has none. */
static Bytes url_password(char *at)
{
    char *start = at + strlen("://");
    char *end = memrchr(start, '@', strcspn(start, "/?# \t" SHELL_MARKS));
    char *colon = end ? memchr(start, ':', (size_t)(end - start)) : NULL;
    return colon ? (Bytes){colon + 1, (size_t)(end - colon - 1)} : (Bytes){0};
}

/* The value that follows the name from `name` to `at`, if that is a secret's; else zero. A header
 * starts a text or a quotation, which tells it from prose. */
static Bytes named_value(const Manifest *manifest, const char *text, const char *name, char *at)
{
    bool is_header = starts_with(at, ": ") && (name == text || strchr("=\"'", name[-1]));
    if (*at != '=' && !is_header && !(*at == ' ' && starts_with(name, "--")))
        return (Bytes){0};
    SCOPED(arena_free) Arena arena = {0};
    name = arena_slice(&arena, name, (size_t)(at - name));
    if (starts_with(name, "--no-") || equal(name, "PWD") || !is_secret_name(manifest, name))
        return (Bytes){0};
    char *value = at + 1 + is_header;
    size_t scheme = is_header ? strspn(value, LETTERS) : 0; /* as in `Bearer` */
    value += scheme && value[scheme] == ' ' ? scheme + 1 : 0;
    value += *value == '"' || *value == '\'';
    size_t size = strcspn(value, " \t\"'" SHELL_MARKS);
    bool is_prose = is_header && value[size] == ' ';
    return !is_prose && may_be_hidden(arena_slice(&arena, value, size)) ? (Bytes){value, size}
                                                                        : (Bytes){value + size};
}

const char *without_inline_secret(Arena *arena, const Manifest *manifest, const char *text)
{
    SCOPED(buffer_free) Buffer shown = {0};
    const char *copied = text;
    for (const char *name = text; *name;) {
        char *at = (char *)name + strspn(name, NAME_CHARACTERS);
        Bytes secret = starts_with(at, "://") ? url_password(at)
                       : at > name            ? named_value(manifest, text, name, at)
                                              : (Bytes){0};
        name = secret.data ? secret.data + secret.size : at + (*at != '\0');
        if (!secret.size)
            continue;
        buffer_add(&shown, copied, (size_t)(secret.data - copied));
        buffer_add_text(&shown, REDACTED);
        copied = name;
    }
    return copied == text ? text : arena_format(arena, "%s%s", shown.data, copied);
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
