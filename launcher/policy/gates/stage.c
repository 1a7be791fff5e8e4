/* A session's stage narrows its tools and sources, but for those that it has been granted. */
#include "policy/gates/checks.h"
#include "policy/manifest/words.h"

#define REMEDY "; move on with `reach session stage`, or ask for it with `reach session extend`"

const Stage *stage_of(const Manifest *manifest, const Session *session)
{
    return session->stage ? manifest_stage(manifest, session->stage) : manifest->stages.items;
}

bool stage_withholds_source(const Stage *stage, const Session *session, const char *source)
{
    return stage && !texts_admit(stage->sources, source) &&
           !session_has(session, NOTE_GRANTED_SOURCES, source);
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

bool gate_stage(const GateInput *input, const Tool *tool, const Session *session, CallScope *scope,
                Error *error)
{
    const Manifest *manifest = input->manifest;
    if (!manifest->stages.count)
        return true;
    const Stage *stage = scope->stage = stage_of(manifest, session);
    if (!stage)
        return fail_at(error, REASON_POLICY_DENIED, manifest->stages.line,
                       "the session is in the stage %s, which the manifest no longer has; move it "
                       "with `reach session stage`",
                       session->stage);
    gate_cite(input, stage->line);
    const char *by = arena_format(input->arena, "the stage %s", stage->name.text);
    for_each(source, manifest->sources)
        if (stage_withholds_source(stage, session, source->name.text))
            list_add(input->arena, &scope->withheld,
                     (WithheldSource){source, by, stage->sources.line});
    return session_has(session, NOTE_GRANTED_TOOLS, tool->name.text) ||
           stage_has_tool(stage, tool, error);
}

/* The plan was made for the stage as it was a moment ago. */
bool gate_same_stage(const GateInput *input, const Tool *tool, const Session *session,
                     WithheldSources planned, Error *error)
{
    CallScope again = {0};
    if (!gate_stage(&(GateInput){input->arena, input->manifest}, tool, session, &again, error))
        return false;
    for_each(now, again.withheld)
        if (!withheld_source(planned, now->source->name.text))
            return fail_at(error, REASON_POLICY_DENIED, now->line,
                           "the session lost the source %s while the call was being checked; make "
                           "the call again",
                           now->source->name.text);
    return true;
}
