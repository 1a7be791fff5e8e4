/* reach-monitor: holds the privilege for a call or a server that has any. */
#include "sandbox/monitor/monitor.h"

int main(void)
{
    return monitor_main();
}
