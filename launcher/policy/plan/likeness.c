#include "policy/plan/likeness.h"

#include "base/clock.h"
#include "policy/plan/encoding.h"

/* A name may resolve to other addresses each time, and to more or fewer. */
static bool is_repeat(Endpoint *endpoint, const Endpoint *before)
{
    if (endpoint->name)
        endpoint->address = in6addr_any;
    return before && equal(before->text, endpoint->text);
}

static Endpoints by_name(Arena *arena, Endpoints endpoints)
{
    Endpoints kept = {0};
    for_each(endpoint, endpoints) {
        Endpoint copy = *endpoint;
        if (!is_repeat(&copy, kept.count ? &kept.items[kept.count - 1] : NULL))
            list_add(arena, &kept, copy);
    }
    return kept;
}

static void blank_out(Buffer *bytes, size_t start, const char *text)
{
    size_t length = strlen(text);
    char *end = bytes->data + bytes->size;
    for (char *at = bytes->data + start; (at = memmem(at, (size_t)(end - at), text, length));)
        memset(at, 0, length);
}

/* It starts from the whole plan, so that a new field counts unless it is taken out here. */
void plan_add_likeness(const Plan *plan, Buffer *likeness)
{
    SCOPED(arena_free) Arena arena = {0};
    Plan copy = *plan;
    copy.declared.name = "";
    copy.declared.has_view = copy.has_named_files = false;
    copy.readable_sources = copy.unresolved_names = (Strings){0};
    copy.system_authorities = (Bytes){0};
    copy.named_files.count = copy.pinned_files.count = copy.routes.count = 0;
    copy.command_versions.count = plan->command_versions.count > 0; /* the others may be its data */
    copy.connects = by_name(&arena, plan->connects);
    copy.listens = by_name(&arena, plan->listens);
    copy.watched_peers = by_name(&arena, plan->watched_peers);
    copy.routes.items = NULL;
    for_each(route, plan->routes) {
        Route own = *route;
        if (!is_repeat(&own.endpoint, route > plan->routes.items ? &route[-1].endpoint : NULL))
            list_add(&arena, &copy.routes, own);
    }
    size_t start = likeness->size;
    plan_encode_without_lines(&copy, likeness);
    blank_out(likeness, start, plan->id);
    blank_out(likeness, start, reach_id_tail(plan->id));
}
