/* A tool that names its environments runs in no other. */
#include "policy/gates/gate.h"

bool gate_environment(Admission *admission, Error *error)
{
    const Tool *tool = admission->tool;
    const char *claimed = admission->request->identity.environment;
    admission_cite(admission, tool->gates.environments.line);
    return texts_admit(tool->gates.environments, claimed) ||
           fail_at(error, REASON_POLICY_DENIED, tool->gates.environments.line,
                   "%s does not run %s; give --environment with one of its own: %s",
                   tool->name.text,
                   claimed ? arena_format(admission->arena, "in the environment `%.200s`", claimed)
                           : "without an environment",
                   texts_join(admission->arena, tool->gates.environments));
}
