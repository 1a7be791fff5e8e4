#include "gate/secret_names.h"

#include "base/fold.h"
#include "base/scrub.h"

/* A folded name ends in one, as `db_password` and `clientSecret` do. */
static const char *const ENDINGS[] = {
    "password",  "passwd",    "passphrase", "secret",     "token",       "apikey",
    "accesskey", "secretkey", "privatekey", "credential", "credentials", "authorization",
    "cookie",    "cvv",       "cvc",        "密码",
};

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
    const char *folded = fold_name(&arena, name);
    return ends_in_any(folded, ENDINGS, COUNT(ENDINGS)) &&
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

/* A word with a space may be a script, and the name of a file says what the command does. Both
 * stay. */
Strings without_secret_options(Arena *arena, const Manifest *manifest, Strings command)
{
    Strings shown = {0};
    bool follows_name = false;
    for_each(word, command) {
        const char *name = arena_slice(arena, *word, strcspn(*word, "="));
        bool is_name = starts_with(name, "--") && !starts_with(name, "--no-") &&
                       is_secret_name(manifest, name);
        bool has_value = (*word)[strlen(name)];
        bool may_be_secret = !strpbrk(*word, " \t\n") && access(*word, F_OK) < 0;
        list_add(arena, &shown,
                 !may_be_secret                  ? *word
                 : is_name && has_value          ? arena_format(arena, "%s=" REDACTED, name)
                 : follows_name && **word != '-' ? REDACTED
                                                 : *word);
        follows_name = is_name && !has_value;
    }
    return shown;
}
