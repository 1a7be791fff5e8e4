/* A manifest, and all that goes by it without asking the host. */
#include "audit/journal/manifest_copy.h"
#include "ci/diff/diff.h"
#include "policy/gates/cases.h"
#include "policy/manifest/cache.h"
#include "server/tool_list/listing.h"
#include "support.h"

static void list_tools(const Manifest *manifest)
{
    for (const Word *form = LISTING_WORDS; form->word; form++) {
        SCOPED(call_output_free) CallOutput printed = {0};
        Host host = {.manifest = manifest, .state_folder = "state"};
        Listing listing = {(ListingForm)form->value};
        if (listing_print(&host, caller_same_user(), &(Request){0}, listing, &printed,
                          &(Error){0}) &&
            listing.form == LISTING_MCP)
            expect_json_lines(&printed.output);
    }
}

/* Each tool comes out of the flat tree as it went in. */
static void restore_again(Arena *arena, const Manifest *manifest)
{
    SCOPED(buffer_free) Buffer flat = {0};
    SCOPED(manifest_free) Manifest restored = {.schemas = json_array()};
    const Tool *last = &manifest->tools.items[manifest->tools.count - 1];
    flat_tree_write(&flat, manifest);
    restored.problems.arena = restored.warnings.arena = &restored.arena;
    manifest_restore(&restored,
                     flat_tree_read(arena, (Bytes){flat.data, flat.size}, last->name.text));
    expect(restored.tools.count == manifest->tools.count);
    const Tool *again = manifest_tool(&restored, last->name.text);
    expect(again->line == last->line &&
           again->gates.value_rules.count == last->gates.value_rules.count);
    expect(again->input_schema.root == last->input_schema.root ||
           json_equal(again->input_schema.root, last->input_schema.root));
}

void fuzz(Arena *arena, Bytes input)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    const Manifest *other = fixed_manifest("reach: {tools: [{name: query_order}]}");
    Error error;
    flat_tree_read(arena, input, "query_order");
    cases_parse(input, other, &(Problems){arena});
    if (!manifest_parse(&manifest, MANIFEST_NAME, input.data, input.size, &error)) {
        expect(error.reason == REASON_MANIFEST_INVALID);
        for_each(problem, manifest.problems.list)
            expect(problem->line > 0 && *problem->message);
        return;
    }
    for_each(tool, manifest.tools) {
        expect(manifest_tool(&manifest, tool->name.text) == tool);
        expect(tool->level.value != LEVEL_READ || !tool->sandbox.write.count);
        expect(tool->side_effect.value || !tool->sandbox.network.count);
        expect(tool->level.value == LEVEL_ADMIN || !tool->sandbox.capabilities.count);
    }
    SCOPED_JSON json_t *from_itself = manifests_diff(&manifest, &manifest);
    expect(json_array_size(from_itself) == 0);
    json_decref(manifests_diff(other, &manifest));
    list_tools(&manifest);
    SCOPED(buffer_free) Buffer copy = {0};
    manifest_copy_make(manifest.text, &copy);
    expect(copy.size);
    restore_again(arena, &manifest);
}
