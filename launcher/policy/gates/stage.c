/* A session's stage narrows its tools and sources, but for those that it has been granted. */
#include "policy/gates/gate.h"

#define REMEDY "; move on with `reach session stage`, or ask for it with `reach session extend`"

const Stage *stage_of(const Manifest *manifest, const Session *session)
{
    return session->stage ? manifest_stage(manifest, session->stage) : manifest->stages.items;
}

static bool stage_has_tool(const Stage *stage, const Tool *tool, Error *error)
{
    if (!texts_admit(stage->tools, tool->name.text))
        return fail_at(error, REASON_POLICY_DENIED, stage->tools.line,
                       "the stage %s does not have the tool %s" REMEDY, stage->name.text,
                       tool->name.text);
    if (stage->level.line && stage->level.value == LEVEL_READ && tool->level.value == LEVEL_READ &&
        tool->side_effect.value && !stage->tools.line)
        return fail_at(error, REASON_POLICY_DENIED, stage->level.line,
                       "the stage %s is at the level read, and %s has a side effect" REMEDY,
                       stage->name.text, tool->name.text);
    return !stage->level.line || tool->level.value <= stage->level.value ||
           fail_at(error, REASON_POLICY_DENIED, stage->level.line,
                   "the stage %s is at the level %s, and %s needs %s" REMEDY, stage->name.text,
                   word_name(LEVEL_WORDS, stage->level.value), tool->name.text,
                   word_name(LEVEL_WORDS, tool->level.value));
}

bool gate_stage(Admission *admission, Error *error)
{
    const Manifest *manifest = admission->manifest;
    const Session *session = &admission->session;
    if (!manifest->stages.count)
        return true;
    const Stage *stage = admission->stage = stage_of(manifest, session);
    if (!stage)
        return fail_at(error, REASON_POLICY_DENIED, manifest->stages.line,
                       "the session is in the stage %s, which the manifest no longer has; move it "
                       "with `reach session stage`",
                       session->stage);
    admission_cite(admission, stage->line);
    const char *by = arena_format(admission->arena, "the stage %s", stage->name.text);
    for_each(source, manifest->sources)
        if (!texts_admit(stage->sources, source->name.text) &&
            !session_has(session, NOTE_GRANTED_SOURCES, source->name.text))
            list_add(admission->arena, &admission->withheld,
                     (Withholding){source, by, stage->sources.line});
    return session_has(session, NOTE_GRANTED_TOOLS, admission->tool->name.text) ||
           stage_has_tool(stage, admission->tool, error);
}

/* The plan was made for the stage as it was a moment ago. */
bool gate_same_stage(Admission *admission, Error *error)
{
    Admission again = {admission->arena, admission->manifest, .session = admission->session,
                       .tool = admission->tool};
    if (!gate_stage(&again, error))
        return false;
    for_each(now, again.withheld)
        if (!withholding_of(admission->withheld, now->source->name.text))
            return fail_at(error, REASON_POLICY_DENIED, now->line,
                           "the session lost the source %s while the call was being checked; make "
                           "the call again",
                           now->source->name.text);
    return true;
}
