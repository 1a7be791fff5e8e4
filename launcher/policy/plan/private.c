/* The folders that exist for one call: scratch, /dev/shm and, on request, /tmp. */
#include <stdlib.h>

#include "base/clock.h"
#include "policy/plan/planner.h"

static void add_private(Planner *planner, const char *path, const char *why, int line)
{
    Grant grant = {path, RIGHTS_WRITE, ORIGIN_PRIVATE, why, line, EXTENT_TREE};
    list_add(planner->arena, &planner->plan->grants, grant);
}

/* A mount makes the private folder appear at `from`. Without one, the broker leads to `to`. */
static void add_redirect(Planner *planner, const char *from, const char *to, const char *why,
                         int line)
{
    list_add(planner->arena, &planner->plan->redirects, (Redirect){from, to});
    add_private(planner, planner->plan->layout == LAYOUT_NAMESPACES ? from : to, why, line);
}

void plan_private_folders(Planner *planner)
{
    Plan *plan = planner->plan;
    Arena *arena = planner->arena;
    const char *shm = plan_resolve(planner, "/dev/shm").path;
    const char *private_shm = shm;
    plan->private_root = shm;
    if (plan->layout == LAYOUT_SHARED) {
        const char *temporary = getenv("TMPDIR");
        temporary = plan_resolve(planner, temporary && *temporary == '/' ? temporary : "/tmp").path;
        /* Short, since the path of a socket in it may have 107 bytes in all. */
        plan->private_root =
            path_join(arena, temporary, arena_format(arena, "reach-%s", reach_id_tail(plan->id)));
        private_shm = path_join(arena, plan->private_root, "shm");
    }
    plan->scratch = path_join(arena, plan->private_root, "scratch");
    add_private(planner, plan->scratch, "scratch", 0);
    add_redirect(planner, shm, private_shm, "a private /dev/shm", 0);

    Choice private_tmp = planner->tool->sandbox.private_tmp;
    if (private_tmp.value)
        add_redirect(planner, plan_resolve(planner, "/tmp").path,
                     path_join(arena, plan->private_root, ".tmp"), "sandbox.private_tmp",
                     private_tmp.line);
}
