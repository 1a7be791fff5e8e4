/* reach-bridge: runs in the sandbox of a remote MCP server, and talks to it through the guard. */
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
    return 0;
}
