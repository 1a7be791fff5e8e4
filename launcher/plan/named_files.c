/* The files that a caller's part of the command names. Any of them may be a script, and another
 * tool could rewrite it while a person makes up their mind. */
#include <fcntl.h>

#include "plan/decide.h"
#include "plan/describe.h"
#include "plan/parts.h"

#define MOST_HASHED (64 * MIB) /* of all of them; past it a file goes by its size and times */
#define WORD_ENDS " \t\n\"'`;&|()<=@,"

typedef struct {
    const Plan *plan;
    json_t *versions;
    uint64_t hashed;
} Search;

static void add_version(Search *search, const char *name, int file)
{
    struct stat status;
    Digest digest;
    if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    bool is_hashed =
        search->hashed + (uint64_t)status.st_size <= MOST_HASHED && digest_of_file(file, &digest);
    search->hashed += is_hashed ? (uint64_t)status.st_size : 0;
    SCOPED_JSON json_t *key = json_name(name);
    json_object_set_new(
        search->versions, json_string_value(key),
        is_hashed ? json_string(digest.hex)
                  : json_sprintf("%lld bytes, changed at %lld.%09ld", (long long)status.st_size,
                                 (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec));
}

/* What the tool cannot read is none of its concern, and the launcher must tell nobody of it. */
static void try_word(Search *search, const char *word)
{
    const Plan *plan = search->plan;
    SCOPED(arena_free) Arena arena = {0};
    const char *path = path_join(&arena, plan->cwd ?: "/", word);
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    path = path_resolve(&arena, path).path;
    Verdict verdict = plan_decide(plan, path, RIGHT_READ);
    if (!verdict.is_allowed || !verdict.grant || verdict.grant->origin == ORIGIN_SYSTEM ||
        json_object_get(search->versions, path))
        return;
    SCOPED_FD int file = open_without_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    add_version(search, path, file);
}

/* It may be a name, an option with one, or a line for a shell, in which what follows `>` is output.
 */
static void try_element(Search *search, const char *element)
{
    SCOPED(arena_free) Arena arena = {0};
    try_word(search, element);
    if (*element == '-' && strlen(element) > 2)
        try_word(search, strchr(element, '=') ? strchr(element, '=') + 1 : element + 2);
    bool is_output = false;
    for (const char *at = element; *at;) {
        size_t length = strcspn(at, WORD_ENDS ">");
        if (length && !is_output)
            try_word(search, arena_slice(&arena, at, length));
        is_output = at[length] == '>' || (is_output && !length);
        at += length + (at[length] != '\0');
    }
}

json_t *plan_named_files(const Plan *plan)
{
    Search search = {plan, json_object()};
    for_each(element, plan->callers_words)
        try_element(&search, *element);
    if (plan->stdin_mode == STDIN_INHERIT)
        add_version(&search, "/dev/stdin", STDIN_FILENO);
    return search.versions;
}
