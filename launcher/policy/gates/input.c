#include "policy/gates/input.h"

void gate_cite(const GateInput *input, int line)
{
    GateLog *log = input->log;
    if (!line || !log || !log->gate)
        return;
    for_each(citation, log->citations)
        if (citation->line == line && equal(citation->gate, log->gate))
            return;
    list_add(input->arena, &log->citations, (Citation){log->gate, line});
}
