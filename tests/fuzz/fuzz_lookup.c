/* The supervisor's look-up of a path has to end where the kernel's own ends for the tool.
 *
 * The lines are: letters for how to look, the path, and the texts of the symlinks l, m, a/l and
 * a/b/m. A text that starts with / starts at the tree, and one with @ at /proc/self/cwd. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "sandbox/supervisor/lookup.h"
#include "support.h"
#include "tool.h"

enum {
    /* The tree lies this deep in folders that no input can name, so no path leads out of them. */
    MOST_DOT_DOTS = 24,
    LONGEST_TEXT = 300,
};

static const char LETTERS[] = "abflmx./";
static const char *const LINKS[] = {"l", "m", "a/l", "a/b/m"};

typedef struct {
    Lookup lookup;
    char path[PATH_MAX];
    int error; /* of the tool's own open */
    struct stat status;
    bool has_created;
} Shared;

static Shared *shared;
static char tree[PATH_MAX];
static int tree_fd;
static char free_path[PATH_MAX];

static void enter_tree(void)
{
    expect(fchdir(tree_fd) == 0 && dup2(open("a", O_PATH), NOTIFIED_FD) == NOTIFIED_FD);
}

static int open_as_tool(uint64_t flags)
{
    const Lookup *lookup = &shared->lookup;
    struct open_how how = {flags | (lookup->flags & LOOKUP_FOLLOW ? 0 : O_NOFOLLOW),
                           .resolve = lookup->resolve};
    for (;;) {
        long fd = answer_from(syscall(SYS_openat2, lookup->folder, lookup->path, &how, sizeof how));
        if (fd != -EAGAIN) /* as after a rename anywhere on the host */
            return (int)fd;
    }
}

/* fchdir only waits for the supervisor, which answers in the kernel's place. */
static void look_as_tool(void)
{
    int fd = open_as_tool(O_PATH);
    shared->error = fd < 0 ? fd : fstat(fd, &shared->status);
    close_fd(&fd);
    expect(fchdir(NOTIFIED_FD) == 0);
    fd = shared->error == -ENOENT ? open_as_tool(O_CREAT) : -1;
    shared->has_created = fd >= 0;
    close_fd(&fd);
}

static void make_tree(Arena *arena)
{
    expect(getcwd(tree, sizeof tree));
    for (int depth = 0; depth <= MOST_DOT_DOTS; depth++) {
        snprintf(tree, sizeof tree, "%s", path_join(arena, tree, "-"));
        expect(mkdir(tree, S_IRWXU) == 0 || errno == EEXIST);
    }
    tree_fd = open(tree, O_PATH | O_CLOEXEC);
    static const char *const FOLDERS[] = {"a", "b", "a/b"};
    for (size_t i = 0; i < COUNT(FOLDERS); i++) {
        mkdirat(tree_fd, FOLDERS[i], S_IRWXU);
        mknodat(tree_fd, path_join(arena, FOLDERS[i], "f"), S_IFREG | S_IRUSR, 0);
    }
    shared = tool_shared_memory(sizeof *shared);
    tool_start(enter_tree, look_as_tool);
}

/* With openat2's own rules the supervisor follows no link in /proc, by design. */
static const char *take_text(Arena *arena, Bytes *input, size_t *dot_dots)
{
    char *text = take_first_line(input).data;
    text[strnlen(text, LONGEST_TEXT)] = '\0';
    const char *start = *text == '@' && !shared->lookup.resolve ? "/proc/self/cwd/" : NULL;
    text += start != NULL;
    for (char *at = text; *at; at++)
        if (!strchr(LETTERS, *at))
            *at = LETTERS[(unsigned char)*at % strlen(LETTERS)];
    for (const char *at = text; (at = strstr(at, "..")); at += 2)
        ++*dot_dots;
    return arena_format(arena, "%s%s", start ?: *text == '/' ? tree : "", text);
}

static void expect_file_at(int folder, const char *path)
{
    struct stat status;
    expect(fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0);
    expect(same_file(&status, &shared->status));
}

static long look_as_supervisor(PendingSyscall *pending)
{
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault;
    while ((fault = lookup_path(pending, shared->lookup, &found)) == -EAGAIN)
        found_close(&found);
    bool is_free = !fault && found.fd < 0;
    snprintf(free_path, sizeof free_path, "%s", is_free ? found.path : "");
    expect((is_free ? -ENOENT : fault) == shared->error);
    if (shared->error)
        return 0;
    expect(same_file(&found.status, &shared->status));
    expect_file_at(found.fd, "");
    expect_file_at(AT_FDCWD, found.path);
    if (found.folder >= 0)
        expect_file_at(found.folder, found.name);
    return 0;
}

static Lookup take_lookup(Bytes *input)
{
    const char *how = take_first_line(input).data;
    uint64_t scope = strchr(how, 'B') ? RESOLVE_BENEATH : strchr(how, 'R') ? RESOLVE_IN_ROOT : 0;
    return (Lookup){
        .folder = strchr(how, 'd') ? NOTIFIED_FD : AT_FDCWD,
        .path = shared->path,
        .flags = (strchr(how, 'n') ? 0 : LOOKUP_FOLLOW) | (strchr(how, 'f') ? LOOKUP_FILE : 0),
        .resolve = scope | (strchr(how, 'S') ? RESOLVE_NO_SYMLINKS : 0),
    };
}

void fuzz(Arena *arena, Bytes input)
{
    if (!shared)
        make_tree(arena);
    size_t dot_dots = 0;
    shared->lookup = take_lookup(&input);
    snprintf(shared->path, sizeof shared->path, "%s", take_text(arena, &input, &dot_dots));
    for (size_t i = 0; i < COUNT(LINKS); i++) {
        const char *text = take_text(arena, &input, &dot_dots);
        unlinkat(tree_fd, LINKS[i], 0);
        expect(!*text || symlinkat(text, tree_fd, LINKS[i]) == 0);
    }
    if (dot_dots >= MOST_DOT_DOTS)
        return;
    tool_take_turn(look_as_supervisor);
    /* A name that was free is the very one that the kernel makes. */
    expect(!shared->has_created || unlink(free_path) == 0);
}
