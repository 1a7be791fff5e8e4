/* A request for a plan, from a server that may have been taken over. Each line is a field. */
#include "base/clock.h"
#include "call/planner.h"
#include "support.h"

#define MANIFEST                                                                                   \
    "reach:\n"                                                                                     \
    "  data: [{source: people, paths: [./people]}]\n"                                              \
    "  tools: [{name: t, command: [/bin/true]}]\n"
#define DIGEST_MARK "DIGEST" /* a field that stands for the manifest's own */

void fuzz(Arena *arena, Bytes input)
{
    const Manifest *manifest = fixed_manifest(MANIFEST);
    SCOPED(buffer_free) Buffer fields = {0};
    while (input.size) {
        Bytes line = take_first_line(&input);
        if (equal(line.data, DIGEST_MARK))
            buffer_add_text(&fields, manifest->digest.hex);
        else
            buffer_add(&fields, line.data, line.size);
        buffer_add(&fields, "", input.size > 0); /* the last may lack its end */
    }
    Bytes request = {arena_slice(arena, buffer_text(&fields), fields.size), fields.size};
    PlanInput read = {manifest, .state_folder = "/state"};
    Bytes arguments;
    if (!planner_read_request(arena, request, &read, &arguments))
        return;
    expect(read.manifest == manifest && equal(read.state_folder, "/state"));
    expect(!read.request.allow_missing && !read.request.sidecar.tool_account);
    expect(read.tool == manifest->tools.items && is_reach_id(read.id));
    expect(equal(request.data, manifest->digest.hex));
    expect(read.request.has_arguments == (arguments.data != NULL));
    size_t taken = arguments.size;
    for_each(withheld, read.withheld) {
        expect(withheld->source == manifest_source(manifest, "people"));
        taken += strlen(withheld->by);
    }
    for_each(word, read.request.command)
        taken += strlen(*word) + 1;
    expect(taken < request.size);
}
