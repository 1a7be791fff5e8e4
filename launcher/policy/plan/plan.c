#include "policy/plan/plan.h"

#include <fcntl.h>
#include <string.h>

void plan_free(Plan *plan)
{
    if (plan->id)
        close_fd(&plan->pinned_fd);
}

bool plan_pin_holds(const Plan *plan)
{
    struct stat now;
    return plan->pinned_fd < 0 ||
           ((!plan->pin_is_leased || fcntl(plan->pinned_fd, F_GETLEASE) == F_RDLCK) &&
            fstat(plan->pinned_fd, &now) == 0 && now.st_ctim.tv_sec == plan->pinned_at.tv_sec &&
            now.st_ctim.tv_nsec == plan->pinned_at.tv_nsec);
}

bool plan_names_syscall(const Plan *plan, int number)
{
    for_each(named, plan->declared.syscalls)
        if (named->value == number)
            return true;
    return false;
}

const char *plan_variable(const Plan *plan, const char *name)
{
    size_t length = strlen(name);
    for_each(entry, plan->environment)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}
