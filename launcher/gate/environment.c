/* A tool that names its environments runs in no other. */
#include "gate/gate.h"

bool gate_environment(Admission *admission, Error *error)
{
    const Tool *tool = admission->tool;
    const char *claimed = admission->request->identity.environment;
    admission_cite(admission, tool->environments.line);
    return texts_admit(tool->environments, claimed) ||
           fail_at(error, REASON_POLICY_DENIED, tool->environments.line,
                   "%s does not run %s; give --environment with one of its own: %s",
                   tool->name.text,
                   claimed ? arena_format(admission->arena, "in the environment `%.200s`", claimed)
                           : "without an environment",
                   texts_join(admission->arena, tool->environments));
}
