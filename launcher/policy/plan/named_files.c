/* The files that a caller's part of the command names. Any of them may be a script, and another
 * tool could rewrite it while a person makes up their mind. */
#include <fcntl.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/plan/decide.h"
#include "policy/plan/describe.h"
#include "policy/plan/planner.h"

#define MOST_HASHED (64 * MIB) /* of all of them; past it a file goes by its size and times */
#define WORD_ENDS " \t\n\"'`;&|()<=@,"
#define SHELL_WORD_ENDS " \t\n`;&|()<"

enum {
    MOST_FOLDERS = 16
};

typedef struct {
    const Plan *plan;
    json_t *versions;
    Arena *arena;
    uint64_t hashed;
    Strings folders; /* the working one, and each that a `cd` or `-C` may have led to */
    bool awaits_folder;
    bool awaits_module;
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
static void try_path(Search *search, const char *path)
{
    const Plan *plan = search->plan;
    SCOPED(arena_free) Arena arena = {0};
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

/* Python runs a folder, or a module, by these files. */
static void try_in(Search *search, const char *folder, const char *word)
{
    SCOPED(arena_free) Arena arena = {0};
    char *name = arena_copy(&arena, word);
    if (search->awaits_module) {
        for (char *dot = name; (dot = strchr(dot, '.'));)
            *dot = '/';
        try_path(search, path_join(&arena, folder, arena_format(&arena, "%s.py", name)));
    }
    try_path(search, path_join(&arena, folder, word));
    try_path(search, path_join(&arena, path_join(&arena, folder, name), "__main__.py"));
}

static void add_folder(Search *search, const char *start, const char *word)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *path = path_resolve(&arena, path_join(&arena, start, word)).path;
    struct stat status;
    if (search->folders.count < MOST_FOLDERS && stat(path, &status) == 0 &&
        S_ISDIR(status.st_mode) && !strings_contain(search->folders, path))
        list_add(search->arena, &search->folders, arena_copy(search->arena, path));
}

static void try_word(Search *search, const char *word)
{
    bool has_module = starts_with(word, "-m") && word[2];
    word += starts_with(word, "$PWD/")     ? strlen("$PWD/")
            : starts_with(word, "${PWD}/") ? strlen("${PWD}/")
            : has_module                   ? strlen("-m")
                                           : 0;
    search->awaits_module |= has_module;
    for (size_t i = 0, count = search->folders.count; i < count; i++) {
        try_in(search, search->folders.items[i], word);
        if (search->awaits_folder)
            add_folder(search, search->folders.items[i], word);
    }
    search->awaits_module = equal(word, "-m");
    search->awaits_folder = equal(word, "cd") || equal(word, "pushd") || equal(word, "-C") ||
                            (search->awaits_folder && *word == '-');
}

/* What follows `>` is output. */
static void try_words(Search *search, const char *line, const char *ends)
{
    SCOPED(arena_free) Arena arena = {0};
    bool is_output = false;
    for (const char *at = line; *at;) {
        size_t length = strcspn(at, ends);
        if (length && !is_output)
            try_word(search, arena_slice(&arena, at, length));
        is_output = at[length] == '>' || (is_output && !length);
        at += length + (at[length] != '\0');
    }
}

/* It may be a name, an option with one, or a line for a shell, which drops quotes from a word. */
static void try_element(Search *search, const char *element)
{
    SCOPED(arena_free) Arena arena = {0};
    try_word(search, element);
    if (*element == '-' && strlen(element) > 2)
        try_word(search, strchr(element, '=') ? strchr(element, '=') + 1 : element + 2);
    if (!strpbrk(element, WORD_ENDS ">\\"))
        return;
    char *bare = arena_alloc(&arena, strlen(element) + 1);
    for (size_t from = 0, to = 0; element[from]; from++)
        if (!strchr("\"'\\", element[from]))
            bare[to++] = element[from];
    try_words(search, element, WORD_ENDS ">");
    try_words(search, bare, SHELL_WORD_ENDS ">");
}

static void try_callers_words(Search *search)
{
    list_add(search->arena, &search->folders, search->plan->cwd ?: "/");
    for_each(element, search->plan->callers_words)
        try_element(search, *element);
}

json_t *plan_named_files(const Plan *plan)
{
    SCOPED(arena_free) Arena arena = {0};
    Search search = {plan, json_object(), &arena};
    for_each(file, plan->named_files)
        json_object_set_new(search.versions, file->path, json_string(file->version));
    if (!plan->has_named_files)
        try_callers_words(&search);
    if (plan->stdin_mode == STDIN_INHERIT)
        add_version(&search, "/dev/stdin", STDIN_FILENO);
    return search.versions;
}

static void add_command_version(Planner *planner, const char *path)
{
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        list_add(planner->arena, &planner->plan->command_versions,
                 (FileVersion){status.st_ino, status.st_size, status.st_ctim});
}

void plan_file_versions(Planner *planner)
{
    Plan *plan = planner->plan;
    Arena *arena = planner->arena;
    add_command_version(planner, plan->program_file);
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_COMMAND)
            add_command_version(planner, grant->path);
    plan->has_named_files = planner->input->finds_named_files;
    if (!plan->has_named_files)
        return;
    SCOPED_JSON json_t *versions = json_object();
    try_callers_words(&(Search){plan, versions, arena});
    const char *path;
    json_t *version;
    json_object_foreach(versions, path, version)
        list_add(
            arena, &plan->named_files,
            (NamedFile){arena_copy(arena, path), arena_copy(arena, json_string_value(version))});
}
