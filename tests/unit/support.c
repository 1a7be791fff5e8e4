#include "support.h"

#include "base/path.h"

int fixture_open(void **state)
{
    Fixture *fixture = *state = allocate(sizeof *fixture);
    char *folder = mkdtemp(arena_copy(&fixture->arena, "/tmp/reach-unit-XXXXXX"));
    fixture->folder = folder ? path_resolve(&fixture->arena, folder).path : NULL;
    return !folder || !make_folders(in_folder(fixture, "data/hr"), 0755) ||
           !make_folders(in_folder(fixture, "data-old"), 0755);
}

int fixture_close(void **state)
{
    Fixture *fixture = *state;
    bool is_removed = remove_tree(fixture->folder);
    plan_free(&fixture->plan);
    manifest_free(&fixture->manifest);
    arena_free(&fixture->arena);
    free(fixture);
    return !is_removed;
}

const char *in_folder(Fixture *fixture, const char *name)
{
    return path_join(&fixture->arena, fixture->folder, name);
}

bool load(Fixture *fixture, const char *text)
{
    manifest_free(&fixture->manifest);
    fixture->manifest = (Manifest){0};
    return manifest_parse(&fixture->manifest, in_folder(fixture, "m.yaml"), text, strlen(text),
                          &fixture->error);
}

bool load_tool(Fixture *fixture, const char *keys)
{
    return load(fixture,
                arena_format(&fixture->arena, "reach:\n  tools:\n    - {name: t, %s}\n", keys));
}

const Plan *plan_for(Fixture *fixture, const char *keys)
{
    bool is_loaded =
        load_tool(fixture, arena_format(&fixture->arena, "require_approval: false, %s", keys));
    PlanInput input = {
        &fixture->manifest,         fixture->manifest.tools.items, {.agent = NULL}, NULL, "0-1d",
        in_folder(fixture, "state")};
    plan_free(&fixture->plan);
    if (!is_loaded || !plan_make(&fixture->plan, &fixture->arena, &input, &fixture->error))
        assert_string_equal(fixture->error.message, "");
    return &fixture->plan;
}

void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        assert_string_equal(text, part);
}
