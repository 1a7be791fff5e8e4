/* Which files a program gets by naming them in its own bytes: in its first line, or as its loader
 * or a library. Those bytes are hostile, so the name proves nothing. What counts is the file that
 * it resolves to, and where that lies. */
#include <fnmatch.h>

#include "policy/plan/planner.h"

#define INTERPRETERS                                                                               \
    "@(python|pypy|node|nodejs|deno|bun|ruby|perl|php|lua|luajit|tclsh|julia|Rscript|pwsh|guile|"  \
    "escript|java|bash|dash|zsh|ksh|fish|sh|awk|gawk)*([-.0-9])?([dmt])"
#define LOADERS "ld?(-linux*|-musl*|-2.+([0-9])).so*([.0-9])"
#define LIBRARY_FOLDERS "?(.)lib?(s|32|64|exec)"

/* Where packages are installed for every user, beyond the baseline. */
static const char *const INSTALLED[] = {"/opt",       "/usr",  "/nix/store",
                                        "/gnu/store", "/snap", "/home/linuxbrew/.linuxbrew"};

/* A copy of a public runtime holds nothing of its user's. A script of that name might. */
bool is_known_interpreter(const char *path, Format format)
{
    return format == FORMAT_ELF && (fnmatch(INTERPRETERS, path_name(path), FNM_EXTMATCH) == 0 ||
                                    fnmatch(LOADERS, path_name(path), FNM_EXTMATCH) == 0);
}

static bool is_open_to_all(Arena *arena, const char *path)
{
    struct stat status;
    for (mode_t needed = S_IROTH; path[1]; path = path_parent(arena, path), needed = S_IXOTH)
        if (stat(path, &status) < 0 || !(status.st_mode & needed))
            return false;
    return true;
}

static bool is_installed(Arena *arena, const char *library)
{
    for (size_t i = 0; i < COUNT(INSTALLED); i++)
        if (path_below(library, INSTALLED[i]))
            return is_open_to_all(arena, library);
    return false;
}

static bool is_in_library_folder(Arena *arena, const char *library, const char *parent)
{
    if (!path_below(library, parent))
        return false;
    const char *name = library + strlen(parent) + (parent[1] != '\0');
    return fnmatch(LIBRARY_FOLDERS, arena_slice(arena, name, strcspn(name, "/")), FNM_EXTMATCH) ==
           0;
}

/* Such a folder holds much that is not one program's. */
static bool is_shared_folder(const Planner *planner, const char *folder)
{
    struct stat status;
    return path_holds_home(planner->arena, folder) ||
           path_within(planner->manifest->folder, folder) || stat(folder, &status) < 0 ||
           (status.st_mode & S_ISVTX);
}

/* A program that the tool could have written may have names of its choosing. */
static bool lies_with_program(const Planner *planner, const char *program, const char *library)
{
    Arena *arena = planner->arena;
    const char *folder = path_parent(arena, program);
    return equal(path_parent(arena, library), folder) ||
           is_in_library_folder(arena, library, folder) ||
           (is_in_library_folder(arena, library, path_parent(arena, folder)) &&
            !declared_grant_meets(planner->plan, program, RIGHTS_CHANGE)) ||
           (path_below(library, folder) && !is_shared_folder(planner, folder));
}

/* The manifest sets that variable, or hands it on. */
static bool is_on_library_path(const Planner *planner, const char *library)
{
    char *folders =
        arena_copy(planner->arena, plan_variable(planner->plan, "LD_LIBRARY_PATH") ?: "");
    for (const char *typed; (typed = strsep(&folders, ":"));) {
        Resolved folder =
            plan_resolve(planner, path_join(planner->arena, planner->plan->cwd ?: "/", typed));
        if (*typed && path_below(library, folder.path) &&
            check_links(planner, (Text){typed}, &folder, &(Error){0}))
            return true;
    }
    return false;
}

bool is_own_library(const Planner *planner, const char *program, const char *library)
{
    return (ends_with(library, ".so") || strstr(path_name(library), ".so.")) &&
           (lies_with_program(planner, program, library) || is_installed(planner->arena, library) ||
            is_on_library_path(planner, library));
}
