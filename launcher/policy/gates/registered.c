/* Only a tool that the manifest declares may run. */
#include "policy/gates/gate.h"

bool gate_registered(Admission *admission, Error *error)
{
    const Manifest *manifest = admission->manifest;
    const char *name = admission->request->tool;
    if ((admission->tool = manifest_tool(manifest, name))) {
        admission_cite(admission, admission->tool->line);
        return true;
    }
    Spelling spelling = {.typed = name};
    Offers offers = gates_offer(admission, error);
    for_each(offer, offers)
        spelling_offer(&spelling, offer->tool->name.text);
    return fail_at(error, REASON_TOOL_NOT_REGISTERED, manifest->tools.line,
                   "%s declares no tool `%.200s`%s", manifest->path, name,
                   spelling_advice(admission->arena, &spelling, "; add it under `reach.tools`"));
}
