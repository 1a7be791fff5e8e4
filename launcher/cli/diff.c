/* reach diff */
#include "ci/diff/diff.h"
#include "cli/commands.h"
#include "policy/manifest/lock.h"

/* One that comes from a pipe has no lock beside it, and is then taken to have had the new one's. */
static bool load_old(const Arguments *arguments, const Manifest *new, Manifest *old)
{
    const char *path = arguments->operands.items[0];
    const char *lock = option_value(arguments, "old-lock");
    if (lock && !read_file(&old->arena, lock, LARGEST_LOCK, &old->lock_text)) {
        print_line(stderr, "reach: cannot read the lock %s: %m; name the old manifest's", lock);
        return false;
    }
    bool borrows = !lock && access(lock_path_for(&old->arena, path), F_OK) < 0;
    if (borrows)
        old->lock_text = new->lock_text;
    if (!load_path_or_complain(path, old))
        return false;
    if (borrows && old->servers.count && new->lock_text.size)
        print_line(stderr,
                   "reach: warning: the locks are not compared; name the old one with --old-lock");
    return true;
}

static int run(Arena *arena, const Arguments *arguments)
{
    SCOPED(manifest_free) Manifest old = {0};
    SCOPED(manifest_free) Manifest new = {0};
    if (!load_path_or_complain(arguments->operands.items[1], &new) ||
        !load_old(arguments, &new, &old))
        return STATUS_TROUBLE;
    old.folder = new.folder;
    SCOPED_JSON json_t *changes = manifests_diff(&old, &new);
    bool as_json = option_value(arguments, "json");
    size_t gains = 0;
    size_t index;
    json_t *change;
    json_array_foreach(changes, index, change) {
        bool is_gain = equal(json_text_at(change, "change"), "gain");
        const char *name = json_text_at(change, "name");
        const char *rule = json_text_at(change, "rule");
        gains += is_gain;
        if (as_json)
            print_json(json_incref(change));
        else
            print_line(stdout, "%c %s%s%s: %s%s", is_gain ? '+' : '-', json_text_at(change, "kind"),
                       *name ? " " : "", name, json_text_at(change, "what"),
                       *rule ? arena_format(arena, "  (%s)", rule) : "");
    }
    if (!as_json)
        printf("%zu gain%s, %zu loss%s\n", gains, gains == 1 ? "" : "s", index - gains,
               index - gains == 1 ? "" : "es");
    return gains ? STATUS_FINDINGS : STATUS_FINE;
}

const Command COMMAND_DIFF = {
    "diff",
    {"reach diff OLD NEW",
     "Lists what each tool and agent gains and loses from one manifest to another.\nRelative paths "
     "in both start from NEW's folder. The exit status is 1 for any gain.",
     "reach diff <(git show main:reach_manifest.yaml) reach_manifest.yaml",
     (const Option[]){{"old-lock", "FILE", "OLD's lock, where it is not beside it"},
                      {"json", NULL, "print JSON Lines"},
                      {0}}},
    2,
    run,
};
