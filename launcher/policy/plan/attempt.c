#include "policy/plan/attempt.h"

const Word OPERATION_WORDS[] = {
    {"read", OPERATION_READ},       {"write", OPERATION_WRITE},
    {"exec", OPERATION_EXEC},       {"connect", OPERATION_CONNECT},
    {"listen", OPERATION_LISTEN},   {"signal", OPERATION_SIGNAL},
    {"syscall", OPERATION_SYSCALL}, {0},
};

Operation operation_for(unsigned rights)
{
    if (rights & RIGHTS_CHANGE)
        return OPERATION_WRITE;
    return rights & RIGHT_EXEC ? OPERATION_EXEC : OPERATION_READ;
}

const char *operation_deed(Operation operation)
{
    static const char *const DEEDS[] = {
        [OPERATION_READ] = "read",
        [OPERATION_WRITE] = "write",
        [OPERATION_EXEC] = "run",
        [OPERATION_CONNECT] = "connect to",
        [OPERATION_LISTEN] = "listen on",
        [OPERATION_SIGNAL] = "signal the process",
        [OPERATION_SYSCALL] = "use the syscall",
    };
    return DEEDS[operation];
}
