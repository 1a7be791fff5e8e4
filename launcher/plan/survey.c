#include "plan/survey.h"

#include "plan/parts.h"

Survey *survey_start(Arena *arena)
{
    Survey *survey = arena_alloc(arena, sizeof *survey);
    *survey = (Survey){arena};
    return survey;
}

/* A tool's $CWD is its own `cwd`, or else the caller's folder. */
static void list_writable(const Plan *plan)
{
    Survey *survey = plan->survey;
    Plan owner = *plan;
    owner.arena = survey->arena;
    const char *here = path_real(survey->arena, ".");
    for_each(tool, plan->manifest->tools) {
        owner.cwd = here;
        if (tool->cwd.text && tool->sandbox.write.count)
            owner.cwd = resolve_text(&owner, tool->cwd);
        for_each(text, tool->sandbox.write) {
            const char *path = resolve_text(&owner, *text);
            if (path)
                list_add(survey->arena, &survey->writable, (WritablePath){text, path});
        }
    }
    survey->has_writable = true;
}

const Text *write_grant_over(const Plan *plan, const char *path, const char *outside)
{
    if (!plan->survey->has_writable)
        list_writable(plan);
    for_each(grant, plan->survey->writable)
        if (path_within(path, grant->path) && !(outside && path_within(outside, grant->path)))
            return grant->text;
    return NULL;
}

SourcePaths viewed_paths(const Plan *plan)
{
    Survey *survey = plan->survey;
    if (survey->has_viewed)
        return survey->viewed;
    Plan lasting = *plan;
    lasting.arena = survey->arena;
    for_each(source, plan->manifest->sources)
        for_each(text, source->paths)
            if (view_line(&source->view))
                list_add(survey->arena, &survey->viewed,
                         (SourcePath){source, text,
                                      *text->text == '$' ? NULL : resolve_text(&lasting, *text)});
    survey->has_viewed = true;
    return survey->viewed;
}
