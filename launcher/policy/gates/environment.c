/* A tool that names its environments runs in no other. */
#include "policy/gates/checks.h"

bool gate_environment(const GateInput *input, const char *tool, Texts environments,
                      const char *claimed, Error *error)
{
    gate_cite(input, environments.line);
    return texts_admit(environments, claimed) ||
           fail_at(error, REASON_POLICY_DENIED, environments.line,
                   "%s does not run %s; give --environment with one of its own: %s", tool,
                   claimed ? arena_format(input->arena, "in the environment `%.200s`", claimed)
                           : "without an environment",
                   texts_join(input->arena, environments));
}
