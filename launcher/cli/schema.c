/* reach schema */
#include "cli/commands.h"
#include "policy/manifest/outline.h"

static int run(Arena *arena, const Arguments *arguments)
{
    (void)arena, (void)arguments;
    print_json(manifest_outline());
    return STATUS_FINE;
}

const Command COMMAND_SCHEMA = {
    "schema",
    {"reach schema", "Prints the manifest's JSON Schema, for an editor.",
     "reach schema >reach_manifest.schema.json",
     (const Option[]){{"json", NULL, "print JSON, as it does anyway"}, {0}}},
    .run = run,
};
