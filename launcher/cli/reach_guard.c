/* reach-guard: reads what a tool says to a database or an API, and passes on only what its plan
 * allows. */
#include <stdio.h>

#include "guard/guard.h"

int main(int argc, char **argv)
{
    if (argc > 1)
        guard_main(argv[1], argc > 2);
    fputs("reach-guard is started by reach and reach-exec, and has no use by itself\n", stderr);
    return 2;
}
