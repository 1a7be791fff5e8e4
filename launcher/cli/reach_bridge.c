/* reach-bridge: runs in the sandbox of a remote MCP server, and talks to it through the guard. */
#include <unistd.h>

#include "base/text.h"
#include "call/bridge/bridge.h"

int main(int argc, char **argv)
{
    if (argc != 2 || !starts_with(argv[1], "http")) {
        fputs("reach-bridge is started by reach and reach-exec, and has no use by itself\n",
              stderr);
        return 2;
    }
    json_setup();
    bridge_run(argv[1]);
    _exit(0); /* a sanitizer's leak check would trace, which the sandbox refuses */
}
