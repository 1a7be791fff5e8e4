/* A repository whose hooks a tool may not change. Its owner's git runs outside the sandbox, and
 * also takes programs from its settings, and from any repository that it finds in the work tree. So
 * the deny rule on the hooks covers all of those too. */
#include <fnmatch.h>

#include "policy/plan/decide.h"
#include "policy/plan/git_config.h"
#include "policy/plan/planner.h"

#define LARGEST_CONFIG MIB
#define KEYS_OF_COMMANDS                                                                           \
    "@(fsmonitor|gitproxy|askpass|editor|pager|external|textconv|*command|cmd|driver|clean|"       \
    "smudge|process|helper|program|difffilter|uploadpack|receivepack|packobjectshook)"
#define SCRIPTS "*.@(sh|bash|py|pl|rb|js|mjs|cjs|php|lua|awk|sed)"

enum {
    MOST_FILES = 256, /* of settings, for one repository; includes can form a loop */
    MOST_DEPTH = 16,  /* of the folders that hold submodules */
};

/* Beneath a folder of git's. A `*` spans folders. */
static const char *const OWN_PARTS[] = {"hooks", "config", GIT_DRAFT "*", "commondir"};
static const char *const NESTED_PARTS[] = {"*/commondir", "*/" GIT_DRAFT "*", "modules/*/config",
                                           "modules/*/hooks"};

typedef struct {
    Planner *planner;
    DenyRule deny_rule;
    const char *work_tree; /* what relative paths in its settings start from */
    unsigned files_read;
} Repository;

static DenyRule derived_from(const Planner *planner, const DenyRule *declared)
{
    return (DenyRule){.rights = RIGHTS_CHANGE,
                      .why =
                          arena_format(planner->arena,
                                       "git could run a program by way of it, so %s on git's hooks",
                                       declared->why),
                      .line = declared->line,
                      .is_declared = true,
                      .is_for_git = true};
}

static void add_pattern(Planner *planner, DenyRule deny_rule, Pattern pattern)
{
    for_each(earlier, planner->plan->deny_rules)
        if (earlier->pattern.spans_folders && equal(earlier->pattern.glob, pattern.glob) &&
            earlier->pattern.at_any_depth >= pattern.at_any_depth &&
            (!earlier->pattern.root ||
             (pattern.root && equal(earlier->pattern.root, pattern.root))))
            return;
    planner->plan->vets_git_settings = true;
    deny_rule.pattern = pattern;
    deny_rule.pattern.spans_folders = true;
    list_add(planner->arena, &planner->plan->deny_rules, deny_rule);
}

/* Every repository beneath `root`, which is NULL for anywhere. A `.git` that is a file leads to
 * another folder, and git takes any folder with a HEAD for a repository of its own. */
static void deny_beneath(Planner *planner, const char *root, DenyRule deny_rule)
{
    Arena *arena = planner->arena;
    for (size_t i = 0; i < COUNT(OWN_PARTS); i++)
        add_pattern(planner, deny_rule,
                    (Pattern){root, path_join(arena, ".git", OWN_PARTS[i]), true});
    for (size_t i = 0; i < COUNT(NESTED_PARTS); i++)
        add_pattern(planner, deny_rule,
                    (Pattern){root, path_join(arena, ".git", NESTED_PARTS[i]), true});
    Pattern head = {root, "HEAD", true, .is_exact = true};
    list_add(arena, &head.exceptions, ".git/HEAD");
    list_add(arena, &head.exceptions, ".git/*/HEAD");
    add_pattern(planner, deny_rule, head);
    add_pattern(planner, deny_rule, (Pattern){root, ".git", true, .is_exact = true});
}

static Bytes read_plain_file(const Planner *planner, const char *path)
{
    Bytes text;
    SCOPED_FD int fd = open_for_rule(planner, path, S_IFREG);
    return fd >= 0 && read_to_end(planner->arena, fd, LARGEST_CONFIG, &text) ? text : (Bytes){0};
}

/* Not through a symlink, or a walk could go round in circles. */
static DIR *list_folder(const Planner *planner, const char *path)
{
    bool is_direct = equal(resolve_for_rule(planner, path).path, path);
    SCOPED_FD int fd = is_direct ? open_for_rule(planner, path, S_IFDIR) : -1;
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    if (listing)
        take_fd(&fd);
    return listing;
}

static GitSettings settings_in(const Planner *planner, const char *path)
{
    GitSettings settings = {0};
    Bytes text = read_plain_file(planner, path);
    if (text.data)
        git_config_parse(planner->arena, text, &settings);
    return settings;
}

/* The path that a file in `folder` holds after `prefix`, or NULL. */
static const char *path_in_file(const Planner *planner, const char *folder, const char *name,
                                const char *prefix)
{
    Arena *arena = planner->arena;
    char *text = read_plain_file(planner, path_join(arena, folder, name)).data;
    if (!text || !starts_with(text, prefix))
        return NULL;
    text[strcspn(text, "\r\n")] = '\0';
    return path_join(arena, folder, text + strlen(prefix));
}

static const char *setting_path(Arena *arena, const char *folder, const char *value)
{
    return starts_with(value, "~/") && home_folder() ? path_join(arena, home_folder(), value + 2)
                                                     : path_join(arena, folder, value);
}

/* A hook is often a symlink to a script in the work tree. */
static void deny_hooks(Repository *repository, const char *folder)
{
    Planner *planner = repository->planner;
    SCOPED_FOLDER DIR *listing = list_folder(planner, resolve_for_rule(planner, folder).path);
    deny_under_grants(planner, folder, repository->deny_rule);
    for (const struct dirent *entry; listing && (entry = next_entry(listing));)
        if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN)
            deny_under_grants(planner, path_join(planner->arena, folder, entry->d_name),
                              repository->deny_rule);
}

/* Each program that is given by a path, and each other word that could be a script. The rest are
 * the command's data, which a tool may well have to edit. */
static void deny_command_line(Repository *repository, const char *line)
{
    Arena *arena = repository->planner->arena;
    char *commands = arena_copy(arena, line + (*line == '!'));
    for (char *words; (words = strsep(&commands, ";|&()`\n"));) {
        const char *program = NULL;
        for (const char *word; (word = strsep(&words, " \t\"'<>"));) {
            const char *path = setting_path(arena, repository->work_tree, word);
            struct stat status;
            bool is_there = stat(path, &status) == 0;
            bool is_run = program ? is_known_interpreter(program, FORMAT_ELF) && *word != '-' &&
                                        (is_there || strchr(word, '/'))
                                  : strchr(word, '/') != NULL;
            if ((!is_there || S_ISREG(status.st_mode)) &&
                (is_run || fnmatch(SCRIPTS, word, FNM_EXTMATCH) == 0 ||
                 (is_there && (status.st_mode & S_IXUSR))))
                deny_under_grants(repository->planner, path, repository->deny_rule);
            if (*word && (!program || is_known_interpreter(word, FORMAT_ELF)))
                program = word;
            if (program && fnmatch("@(git|?(e|f)grep|rg)", program, FNM_EXTMATCH) == 0)
                break;
        }
    }
}

static bool is_command(const GitSetting *setting)
{
    return fnmatch(KEYS_OF_COMMANDS, setting->key, FNM_EXTMATCH) == 0 ||
           equal(setting->section, "pager") || *setting->value == '!' ||
           (ends_with(setting->section, "tool") && equal(setting->key, "path"));
}

static bool could_be_forged(const Planner *planner, const char *path)
{
    struct stat status;
    return planner->lookups->closed.open && stat(path, &status) == 0 &&
           (status.st_uid == getuid() || status.st_uid == planner->input->request.sidecar.server ||
            access(path, W_OK) == 0);
}

/* The condition of an `includeIf` can change, so each counts. */
static void deny_config(Repository *repository, const char *path)
{
    Arena *arena = repository->planner->arena;
    GitSettings settings = repository->files_read++ < MOST_FILES
                               ? settings_in(repository->planner, path)
                               : (GitSettings){0};
    deny_under_grants(repository->planner, path, repository->deny_rule);
    Lookups *lookups = repository->planner->lookups;
    const bool was_led = lookups->is_led_by_tool;
    lookups->is_led_by_tool = was_led || could_be_forged(repository->planner, path);
    for_each(setting, settings) {
        if (!setting->value || !*setting->value)
            continue;
        if (starts_with(setting->section, "include") && equal(setting->key, "path"))
            deny_config(repository, setting_path(arena, path_parent(arena, path), setting->value));
        else if (equal(setting->section, "core") && equal(setting->key, "hookspath"))
            deny_hooks(repository, setting_path(arena, repository->work_tree, setting->value));
        else if (is_command(setting))
            deny_command_line(repository, setting->value);
    }
    lookups->is_led_by_tool = was_led;
}

/* The usual files count beside those that variables name, since git may also run without those. */
static void deny_users_config(Repository *repository)
{
    GitUserFiles user = git_user_files(repository->planner->arena, home_folder(), true);
    const char *files[] = {"/etc/gitconfig", user.in_home, user.in_folder, user.global,
                           user.system};
    for (size_t i = 0; i < COUNT(files); i++)
        if (files[i])
            deny_config(repository, files[i]);
}

static void deny_git_folder(Repository *repository, const char *folder)
{
    Planner *planner = repository->planner;
    Arena *arena = planner->arena;
    deny_config(repository, path_join(arena, folder, "config"));
    deny_config(repository, path_join(arena, folder, "config.worktree"));
    deny_hooks(repository, path_join(arena, folder, "hooks"));
    deny_under_grants(planner, path_join(arena, folder, "commondir"), repository->deny_rule);
}

/* One that the patterns around `.git` would miss, and whose own HEAD they would deny. */
static void deny_odd_folder(Repository *repository, const char *folder)
{
    Planner *planner = repository->planner;
    const char *name = path_name(folder);
    for (size_t i = 0; i < COUNT(NESTED_PARTS); i++)
        add_pattern(planner, repository->deny_rule, (Pattern){folder, NESTED_PARTS[i]});
    add_pattern(planner, repository->deny_rule, (Pattern){folder, GIT_DRAFT "*"});
    for_each(deny_rule, planner->plan->deny_rules) {
        Pattern *head = &deny_rule->pattern;
        if (head->spans_folders && head->exceptions.count && !strpbrk(name, "*?[\\") &&
            pattern_matches(head, path_join(planner->arena, folder, "HEAD"))) {
            list_add(planner->arena, &head->exceptions, path_join(planner->arena, name, "HEAD"));
            list_add(planner->arena, &head->exceptions, path_join(planner->arena, name, "*/HEAD"));
        }
    }
}

/* Where a tool has spoilt a repository, say by emptying its HEAD, git goes on looking upwards. */
static void deny_above(Repository *repository)
{
    Planner *planner = repository->planner;
    for (const char *folder = repository->work_tree; folder[1];) {
        folder = repository->work_tree = path_parent(planner->arena, folder);
        if (!plan_decide(planner->plan, folder, RIGHT_WRITE).is_allowed)
            continue;
        const char *dot_git = path_join(planner->arena, folder, ".git");
        deny_under_grants(planner, path_join(planner->arena, folder, "HEAD"),
                          repository->deny_rule);
        if (access(path_join(planner->arena, dot_git, "HEAD"), F_OK) == 0)
            deny_git_folder(repository, dot_git);
        else
            deny_under_grants(planner, dot_git, repository->deny_rule);
    }
}

static const DenyRule *declared_over(const Planner *planner, size_t count, const char *hooks)
{
    const char *hook = path_join(planner->arena, hooks, "pre-commit");
    const char *resolved = resolve_for_rule(planner, hook).path;
    for (const DenyRule *deny_rule = planner->plan->deny_rules.items;
         deny_rule < planner->plan->deny_rules.items + count; deny_rule++)
        if (deny_rule->is_declared && (pattern_matches(&deny_rule->pattern, hook) ||
                                       pattern_matches(&deny_rule->pattern, resolved)))
            return deny_rule;
    return NULL;
}

/* The path that a setting under `core` in the git folder names, or NULL. */
static const char *core_path(const Planner *planner, const char *folder, const char *key,
                             const char *start)
{
    Arena *arena = planner->arena;
    GitSettings settings = settings_in(planner, path_join(arena, folder, "config"));
    const char *chosen = NULL;
    for_each(setting, settings)
        if (equal(setting->section, "core") && equal(setting->key, key) && setting->value)
            chosen = setting_path(arena, start, setting->value);
    return chosen;
}

/* A submodule's name may have slashes, so its folder lies at any depth. */
static void deny_submodules(Repository *repository, const char *modules, unsigned depth)
{
    Arena *arena = repository->planner->arena;
    SCOPED_FOLDER DIR *listing =
        depth < MOST_DEPTH ? list_folder(repository->planner, modules) : NULL;
    for (const struct dirent *entry; listing && (entry = next_entry(listing));) {
        const char *folder = path_join(arena, modules, entry->d_name);
        const char *work_tree = core_path(repository->planner, folder, "worktree", folder);
        if (work_tree) {
            Repository submodule = {repository->planner, repository->deny_rule, work_tree};
            deny_users_config(&submodule);
            deny_git_folder(&submodule, folder);
        }
        if (work_tree || access(path_join(arena, folder, "objects"), F_OK) < 0)
            deny_submodules(repository, work_tree ? path_join(arena, folder, "modules") : folder,
                            depth + 1);
    }
}

/* The repository at `top`, if there is one and any of the first `count` deny rules holds its hooks.
 */
static void deny_repository(Planner *planner, size_t count, const char *top)
{
    Arena *arena = planner->arena;
    const char *dot_git = path_join(arena, top, ".git");
    bool is_bare = access(dot_git, F_OK) < 0;
    if (is_bare &&
        (equal(path_name(top), ".git") || access(path_join(arena, top, "HEAD"), F_OK) < 0))
        return;
    const char *own = is_bare ? top : path_in_file(planner, top, ".git", "gitdir: ") ?: dot_git;
    const char *common = path_in_file(planner, own, "commondir", "") ?: own;
    const char *chosen = core_path(planner, common, "hookspath", top);
    const DenyRule *declared = declared_over(planner, count, path_join(arena, common, "hooks"))
                                ?: declared_over(planner, count, path_join(arena, dot_git, "hooks"))
                                ?: chosen ? declared_over(planner, count, chosen) : NULL;
    if (!declared)
        return;

    Repository repository = {planner, derived_from(planner, declared), top};
    if (!is_bare && declared_grant_meets(planner->plan, top, RIGHT_NAME))
        deny_beneath(planner, top, repository.deny_rule);
    deny_users_config(&repository);
    deny_git_folder(&repository, common);
    deny_submodules(&repository,
                    resolve_for_rule(planner, path_join(arena, common, "modules")).path, 0);
    if (own != common)
        deny_git_folder(&repository, own);
    common = resolve_for_rule(planner, common).path;
    if (!equal(common, dot_git) && declared_grant_meets(planner->plan, common, RIGHT_NAME))
        deny_odd_folder(&repository, common);
    deny_above(&repository);
}

static void add_with_parents(Arena *arena, Strings *folders, const char *path)
{
    for (; path && path[1] && !strings_contain(*folders, path); path = path_parent(arena, path))
        list_add(arena, folders, path);
}

/* Whether it names a `.git`, or the hooks in one; `top` is then the folder that holds all such. */
static bool names_hooks(Arena *arena, const Pattern *pattern, const char **top)
{
    const char *text = arena_format(arena, "%s/", pattern_text(arena, pattern));
    const char *found = strstr(text, "/.git/hooks/")
                            ?: ends_with(text, "/.git/") || ends_with(text, "/.git/*/")
                               ? strstr(text, "/.git/")
                               : NULL;
    size_t length = found ? (size_t)(found - text) : 0;
    *top = pattern->root && length < strlen(pattern->root) ? arena_slice(arena, text, length ?: 1)
                                                           : pattern->root;
    return found;
}

void deny_repositories(Planner *planner)
{
    Plan *plan = planner->plan;
    Arena *arena = planner->arena;
    const size_t count = plan->deny_rules.count;
    Strings folders = {0};
    if (!planner->tool->sandbox.read_only.count && !planner->tool->sandbox.deny.count)
        return;
    for (size_t i = 0; i < count; i++) {
        const DenyRule deny_rule = plan->deny_rules.items[i];
        const char *top;
        if (!deny_rule.is_declared)
            continue;
        if (names_hooks(arena, &deny_rule.pattern, &top) &&
            (!top || declared_grant_meets(plan, top, RIGHT_NAME)))
            deny_beneath(planner, top, derived_from(planner, &deny_rule));
        add_with_parents(arena, &folders, deny_rule.pattern.root);
    }
    add_with_parents(arena, &folders, plan->cwd);
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && (grant->rights & RIGHT_NAME))
            add_with_parents(arena, &folders, grant->path);
    for_each(folder, folders)
        deny_repository(planner, count, *folder);
}
