/* A manifest, and all that goes by it without asking the host. */
#include "diff/diff.h"
#include "gate/cases.h"
#include "offer/listing.h"
#include "support.h"

static void list_tools(const Manifest *manifest)
{
    for (const Word *form = LISTING_WORDS; form->word; form++) {
        SCOPED(printout_free) Printout printout = {0};
        Request request = {.state_folder = "state"};
        Listing listing = {(ListingForm)form->value};
        if (listing_print(manifest, request, listing, &printout, &(Error){0}) &&
            listing.form == LISTING_MCP)
            expect_json_lines(&printout.output);
    }
}

void fuzz(Arena *arena, Bytes input)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    const Manifest *other = fixed_manifest("reach: {tools: [{name: query_order}]}");
    Error error;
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
}
