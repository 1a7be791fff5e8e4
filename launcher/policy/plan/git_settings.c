/* The user's Git settings without which Git would delete, add or rewrite what it otherwise leaves
 * alone. The tool's home starts with a copy of those, and of nothing else in the configuration. */
#include <fcntl.h>
#include <fnmatch.h>

#include "base/buffer.h"
#include "policy/plan/decide.h"
#include "policy/plan/git_config.h"
#include "policy/plan/planner.h"

#define MOST_BYTES MIB

enum {
    MOST_DEPTH = 10, /* of includes, as in Git */
    MOST_FILES = 100,
};

/* As `section.name`. None of them can hold a secret or a command. */
static const char *const KEPT[] = {
    "core.@(autocrlf|eol|safecrlf|commentchar|logallrefupdates|sharedrepository)",
    "gc.@(auto|pruneexpire|reflogexpire|reflogexpireunreachable|worktreepruneexpire)",
    "@(maintenance.auto|commit.cleanup|merge.ff|pull.ff|pull.rebase|rebase.missingcommitscheck)",
    "@(push.default|push.useforceifincludes|receive.denydeletes|receive.denynonfastforwards)",
};

/* Each with the file that Git reads where it is not set. */
static const struct {
    const char *name;
    const char *file;
} LISTS[] = {{"excludesfile", "ignore"}, {"attributesfile", "attributes"}};

/* The usual names of lists that a repository's or the system's settings name; and that of rsync. */
static const char *const USUAL_LISTS[] = {".gitignore", ".gitignore_global", ".cvsignore"};

typedef struct {
    Planner *planner;
    const char *place; /* of the copies */
    const char *home;
    bool is_callers; /* else the launcher may be able to read more than that user */
    unsigned files;
} Copier;

/* With these `rights`, a tool could choose what the next call copies. */
static Resolved find_and_deny(Copier *copier, const char *path, unsigned rights)
{
    DenyRule deny_rule = {.rights = rights, .why = "later calls take Git's settings from it"};
    return copier->planner->tool->sandbox.write.count
               ? deny_under_grants(copier->planner, path, deny_rule)
               : plan_resolve(copier->planner, path);
}

static bool read_regular(Copier *copier, const Resolved *file, bool may_be_public, Bytes *content)
{
    struct stat status;
    SCOPED_FD int fd = file->error ? -1 : open_without_links(AT_FDCWD, file->path, O_PATH);
    if (fd < 0 || ++copier->files > MOST_FILES || fstat(fd, &status) < 0 ||
        !S_ISREG(status.st_mode) || path_within(file->path, "/proc"))
        return false;
    return (copier->is_callers || status.st_uid == copier->planner->plan->account.uid ||
            (may_be_public && (status.st_mode & S_IROTH))) &&
           read_file(copier->planner->arena, fd_path(fd).text, MOST_BYTES, content);
}

static const char *from_home(const Copier *copier, const char *path)
{
    return starts_with(path, "~/") ? path_join(copier->planner->arena, copier->home, path + 2)
                                   : path;
}

static bool is_taken(const Plan *plan, const char *path)
{
    for_each(file, plan->home_files)
        if (paths_overlap(path, file->path))
            return true;
    return false;
}

/* Returns its path. `name` gives way to a number if it is taken. */
static const char *add_home_file(Copier *copier, const char *name, Bytes content)
{
    Planner *planner = copier->planner;
    const char *path = name ? path_join(planner->arena, copier->place, name) : NULL;
    for_each(file, planner->plan->home_files)
        if (path && equal(path, file->path) && equal(content.data, file->content.data))
            return path;
    if (!path || is_taken(planner->plan, path))
        path = arena_format(planner->arena, "%s/.git-settings/%zu", copier->place,
                            planner->plan->home_files.count);
    list_add(planner->arena, &planner->plan->home_files, (PinnedFile){path, content});
    return path;
}

static void add_quoted(Buffer *text, const char *value)
{
    buffer_add_text(text, " \"");
    for (; *value; value++) {
        if (strchr("\"\\\n", *value))
            buffer_add_text(text, "\\");
        buffer_add(text, *value == '\n' ? "n" : value, 1);
    }
    buffer_add_text(text, "\"");
}

static const char *add_config_file(Copier *copier, const char *name, GitSettings settings)
{
    Arena *arena = copier->planner->arena;
    SCOPED(buffer_free) Buffer text = {0};
    for_each(setting, settings) {
        buffer_add_text(&text, arena_format(arena, "[%s", setting->section));
        if (*setting->subsection)
            add_quoted(&text, setting->subsection);
        buffer_add_text(&text, arena_format(arena, "]\n\t%s =", setting->key));
        add_quoted(&text, setting->value);
        buffer_add_text(&text, "\n");
    }
    return add_home_file(copier, name, (Bytes){arena_copy(arena, text.data), text.size});
}

/* Returns where the tool finds the list, or NULL where there is none. One that cannot be copied
 * keeps its own path: Git is refused that, and stops. */
static const char *copy_list(Copier *copier, const char *path, const char *name)
{
    Resolved file = find_and_deny(copier, path, RIGHT_NAME);
    Bytes content;
    if (file.error == ENOENT || file.error == ENOTDIR)
        return NULL;
    return !plan_deny_at(copier->planner->plan, file.path, RIGHT_READ) &&
                   read_regular(copier, &file, false, &content)
               ? add_home_file(copier, name, content)
               : file.path;
}

/* Whether the same name is safe to make in the tool's home. */
static bool is_in_home(const char *typed)
{
    return starts_with(typed, "~/") && typed[2] && !strstr(typed, "//") && !strstr(typed, "/..") &&
           !strstr(typed, "/./") && !ends_with(typed, "/") && !ends_with(typed, "/.") &&
           strlen(typed) < NAME_MAX && !starts_with(typed, "~/.git-settings") &&
           !starts_with(typed, "~/.gitconfig");
}

/* Under the same name where it can be, since a repository's own settings may use that too. */
static const char *copy_named_list(Copier *copier, const char *typed)
{
    const char *path = from_home(copier, typed);
    return *path == '/' ? copy_list(copier, path, is_in_home(typed) ? typed + 2 : NULL) ?: ""
                        : typed;
}

/* Git matches the folder's real path, with `./` for the folder of the file that says it. */
static const char *absolute_condition(Copier *copier, const char *condition, const Resolved *file)
{
    Arena *arena = copier->planner->arena;
    const char *pattern = starts_with(condition, "gitdir") ? strchr(condition, ':') : NULL;
    if (!pattern++ || (!starts_with(pattern, "~/") && !starts_with(pattern, "./")))
        return condition;
    return arena_format(arena, "%.*s%s%s", (int)(pattern - condition), condition,
                        *pattern == '~' ? plan_resolve(copier->planner, copier->home).path
                                        : path_parent(arena, file->path),
                        pattern + 1);
}

static bool is_kept(const char *key)
{
    for (size_t i = 0; i < COUNT(KEPT); i++)
        if (fnmatch(KEPT[i], key, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static bool names_list(const GitSetting *setting)
{
    for (size_t i = 0; i < COUNT(LISTS); i++)
        if (equal(setting->section, "core") && equal(setting->key, LISTS[i].name))
            return true;
    return false;
}

/* A filter's command may hold a secret, and so only that of Git LFS is passed on. Git goes on
 * without any other, unless it is told that the filter is required. */
static GitSetting filter_setting(GitSetting setting)
{
    if (equal(setting.key, "required") ||
        fnmatch("git-lfs @(clean -- %f|smudge -- %f|filter-process)", setting.value,
                FNM_EXTMATCH) == 0)
        return setting;
    return (GitSetting){"filter", setting.subsection, "required", "true"};
}

static void read_config(Copier *copier, const char *path, unsigned depth, GitSettings *kept)
{
    Arena *arena = copier->planner->arena;
    Resolved file = find_and_deny(copier, path, RIGHTS_CHANGE);
    Bytes text;
    if (depth > MOST_DEPTH || !read_regular(copier, &file, true, &text))
        return;
    GitSettings settings = {0};
    git_config_parse(arena, text, &settings);
    for_each(setting, settings) {
        setting->value = setting->value ?: "true";
        const char *key = arena_format(arena, "%s.%s", setting->section, setting->key);
        const char *named =
            path_join(arena, path_parent(arena, path), from_home(copier, setting->value));
        GitSettings included = {0};
        if (equal(key, "include.path"))
            read_config(copier, named, depth + 1, kept);
        else if (equal(key, "includeif.path") && *setting->subsection)
            read_config(copier, named, depth + 1, &included);
        else if (fnmatch("filter.@(clean|smudge|process|required)", key, FNM_EXTMATCH) == 0)
            list_add(arena, kept, filter_setting(*setting));
        else if (names_list(setting))
            list_add(arena, kept,
                     (GitSetting){"core", setting->subsection, setting->key,
                                  copy_named_list(copier, setting->value)});
        else if (is_kept(key))
            list_add(arena, kept, *setting);
        if (included.count)
            list_add(arena, kept,
                     (GitSetting){"includeif",
                                  absolute_condition(copier, setting->subsection, &file), "path",
                                  add_config_file(copier, NULL, included)});
    }
}

/* In Git's own order, in which the last setting wins. */
static void read_user(Copier *copier, GitSettings *kept)
{
    Arena *arena = copier->planner->arena;
    GitUserFiles user = git_user_files(arena, copier->home, copier->is_callers);
    for (size_t i = 0; i < COUNT(LISTS); i++) {
        const char *name = path_join(arena, GIT_USER_FOLDER, LISTS[i].file);
        const char *copy = copy_list(copier, path_join(arena, user.folder, LISTS[i].file), name);
        if (copy &&
            (plan_variable(copier->planner->plan, "XDG_CONFIG_HOME") ||
             !equal(copy, path_join(arena, plan_variable(copier->planner->plan, "HOME"), name))))
            list_add(arena, kept, (GitSetting){"core", "", LISTS[i].name, copy});
    }
    if (user.system)
        read_config(copier, user.system, 0, kept);
    if (!user.global)
        read_config(copier, user.in_folder, 0, kept);
    read_config(copier, user.global ?: user.in_home, 0, kept);
    for (size_t i = 0; i < COUNT(USUAL_LISTS); i++)
        copy_list(copier, path_join(arena, copier->home, USUAL_LISTS[i]), USUAL_LISTS[i]);
}

/* A tool may have written these settings, so the lists that they name are not copied. A symlink
 * leads Git to the real one, which it then reads by a grant, or is refused and stops. */
static void link_lists(Copier *copier, const char *config)
{
    Planner *planner = copier->planner;
    Resolved file = plan_resolve(planner, config);
    Bytes text;
    GitSettings settings = {0};
    if (read_regular(copier, &file, true, &text))
        git_config_parse(planner->arena, text, &settings);
    for_each(setting, settings) {
        if (!names_list(setting) || !setting->value || !is_in_home(setting->value))
            continue;
        const char *link = path_join(planner->arena, copier->place, setting->value + 2);
        char *target = arena_copy(planner->arena, from_home(copier, setting->value));
        if (!is_taken(planner->plan, link) && planner->plan->home_files.count < MOST_FILES)
            list_add(planner->arena, &planner->plan->home_files,
                     (PinnedFile){link, {target, strlen(target)}, .is_link = true});
    }
}

static void link_lists_above(Copier *copier, const char *folder)
{
    for (; folder && folder[1]; folder = path_parent(copier->planner->arena, folder)) {
        const char *config = path_join(copier->planner->arena, folder, ".git/config");
        if (access(config, F_OK) == 0)
            link_lists(copier, config);
    }
}

/* Only a tool that writes can lose files by a list that is missing. */
static void link_other_lists(Copier *copier)
{
    const Planner *planner = copier->planner;
    if (!copier->home || !planner->tool->sandbox.write.count)
        return;
    link_lists(copier, "/etc/gitconfig");
    link_lists_above(copier, planner->plan->cwd);
    for_each(grant, planner->plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && (grant->rights & RIGHT_NAME) &&
            !equal(grant->path, planner->plan->cwd ?: ""))
            link_lists_above(copier, grant->path);
}

/* A sidecar's caller has no say: the settings are the launcher's, and then the tool's user's. */
void plan_git_settings(Planner *planner)
{
    Plan *plan = planner->plan;
    Arena *arena = planner->arena;
    const char *tool_home = plan_variable(plan, "HOME");
    bool is_private = path_within(tool_home, plan->scratch) && !strstr(tool_home, "/..");
    /* A tool that starts in its home may need that empty, as `git clone URL .` does. */
    bool is_apart = !is_private || (plan->cwd && path_within(tool_home, plan->cwd) &&
                                    path_within(plan->cwd, plan->scratch));
    const char *place = is_apart ? path_join(arena, plan->redirects.items[0].to, "git") : tool_home;
    GitSettings kept = {0};
    Copier copier = {planner, place, home_folder(), true};
    if (copier.home)
        read_user(&copier, &kept);
    copier = (Copier){planner, place, plan->account.home};
    if (copier.home && *copier.home == '/')
        read_user(&copier, &kept);

    /* A home that the manifest has chosen has its own settings. The deny rules hold even so. */
    if (!is_private)
        plan->home_files.count = 0;
    if (!is_apart)
        link_other_lists(&(Copier){planner, place, home_folder(), true});
    if (!is_private || !kept.count)
        return;
    if (is_apart)
        list_add(arena, &kept, (GitSetting){"include", "", "path", "~/.gitconfig"});
    const char *config = add_config_file(&copier, ".gitconfig", kept);
    if (is_apart && !plan_variable(plan, "GIT_CONFIG_GLOBAL"))
        list_add(arena, &plan->environment, arena_format(arena, "GIT_CONFIG_GLOBAL=%s", config));
}
