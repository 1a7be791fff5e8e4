#include "policy/gates/caller.h"

#include <unistd.h>

Caller caller_same_user(void)
{
    return (Caller){PROOF_SAME_USER, getuid(), getpid()};
}

json_t *caller_json(Caller caller)
{
    switch (caller.proof) {
    case PROOF_SAME_USER:
    case PROOF_SOCKET_PEER:
        return json_pack("{sI si ss*}", "uid", (json_int_t)caller.uid, "pid", caller.pid, "via",
                         caller.via);
    case PROOF_TOKEN:
    case PROOF_NONE:
        break;
    }
    return json_pack("{ss*}", "via", caller.via);
}
