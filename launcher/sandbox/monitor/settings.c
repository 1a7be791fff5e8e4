#include "sandbox/monitor/settings.h"

#include "base/strings.h"

bool monitor_configure(Monitor *monitor, Error *error)
{
    const char *delegated = message_text(&monitor->configuration, SETTING_CGROUP);
    if (strncmp(monitor_settings(monitor)->build, PROTOCOL_BUILD,
                sizeof monitor_settings(monitor)->build) != 0)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "reach-monitor is of another version than the program beside it; install all "
                    "of Reach's programs again");
    return cgroup_locate(&monitor->cgroups, &monitor->arena, delegated, error);
}

void monitor_make_room(Monitor *monitor)
{
    if (!monitor_settings(monitor)->is_for_server)
        return;
    monitor->room = cgroup_named(&monitor->cgroups, &monitor->arena,
                                 arena_format(&monitor->arena, "server-%d", monitor->launcher));
    cgroup_make_room(&monitor->room, monitor->launcher);
}

void monitor_end(Monitor *monitor)
{
    cgroup_remove(&monitor->room);
    message_free(&monitor->configuration);
    arena_free(&monitor->arena);
    *monitor = (Monitor){0};
}

size_t monitor_serving_manifests(const Monitor *monitor)
{
    bool is_recent = monotonic_us() - monitor->reloaded_us < UINT64_C(60000000);
    return is_recent || !monitor->manifest_count ? monitor->manifest_count : 1;
}
