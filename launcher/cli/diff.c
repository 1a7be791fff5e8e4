/* reach diff */
#include "ci/diff/diff.h"
#include "cli/commands.h"

static int run(Arena *arena, const Arguments *arguments)
{
    SCOPED(manifest_free) Manifest old = {0};
    SCOPED(manifest_free) Manifest new = {0};
    if (!load_path_or_complain(arguments->operands.items[0], &old) ||
        !load_path_or_complain(arguments->operands.items[1], &new))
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
     (const Option[]){{"json", NULL, "print JSON Lines"}, {0}}},
    2,
    run,
};
