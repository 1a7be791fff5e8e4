/* Run by the build: compiles the table of syscalls with libseccomp, and prints the filters as C. */
#include <err.h>
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>

#include "plan/syscalls.h"
#include "sandbox/filter.h"

enum {
    AS_BINARY_TREE = 2
};

static void check(int result, const char *what, int number)
{
    if (result < 0) {
        errno = -result;
        err(1, "libseccomp refused %s %d", what, number);
    }
}

static void add_rule(scmp_filter_ctx filter, const SyscallRule *rule)
{
    static const uint32_t ACTIONS[] = {
        [ANSWER_RUN] = SCMP_ACT_ALLOW,
        [ANSWER_LOOK] = SCMP_ACT_ALLOW,
        [ANSWER_ABSENT] = SCMP_ACT_ERRNO(ENOSYS),
        [ANSWER_SUCCESS] = SCMP_ACT_ERRNO(0),
    };
    struct scmp_arg_cmp comparisons[COUNT(rule->conditions)];
    unsigned count = 0;
    for (const Condition *at = rule->conditions; count < COUNT(rule->conditions) && at->mask; at++)
        comparisons[count++] =
            at->differs ? SCMP_CMP(at->argument, SCMP_CMP_NE, at->value)
                        : SCMP_CMP(at->argument, SCMP_CMP_MASKED_EQ, at->mask, at->value);
    check(seccomp_rule_add_exact_array(filter, ACTIONS[rule->answer], rule->number, count,
                                       comparisons),
          "the syscall", rule->number);
}

static void add_rules(scmp_filter_ctx filter, Level level, FilterKind kind)
{
    for (const SyscallGroup *group = SYSCALL_GROUPS; group < SYSCALL_GROUPS + SYSCALL_GROUP_COUNT;
         group++)
        for (size_t i = 0; i < group->count && level >= group->level; i++)
            add_rule(filter, &(SyscallRule){group->numbers[i]});
    for (size_t i = 0; i < SYSCALL_RULE_COUNT; i++)
        if (SYSCALL_RULES[i].answer != ANSWER_SELDOM &&
            (SYSCALL_RULES[i].answer != ANSWER_LOOK || kind != FILTER_REDIRECTING))
            add_rule(filter, &SYSCALL_RULES[i]);
    for (size_t i = 0; i < HOOKED_RULE_COUNT && kind == FILTER_HOOKED; i++)
        add_rule(filter, &HOOKED_RULES[i]);
    for (size_t i = 0; i < READING_RULE_COUNT && kind == FILTER_READING; i++)
        add_rule(filter, &READING_RULES[i]);
    for (size_t i = 0; i < SYSCALL_COUNT && kind != FILTER_REDIRECTING; i++)
        if (SYSCALLS[i].action >= FIRST_LOOKING_ACTION ||
            (kind == FILTER_HOOKED && action_is_hooked(SYSCALLS[i].action)))
            add_rule(filter, &(SyscallRule){SYSCALLS[i].number});
}

static void print_filter(Level level, FilterKind kind)
{
    /* Whatever is not on the list goes to the supervisor, which refuses it and records that. */
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_NOTIFY);
    FILE *compiled = tmpfile();
    if (!filter || !compiled)
        err(1, "cannot start a filter");
    check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_NOTIFY), "the attribute", 0);
    check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, AS_BINARY_TREE), "the attribute", 1);
    add_rules(filter, level, kind);
    check(seccomp_export_bpf(filter, fileno(compiled)), "to export level", (int)level);
    seccomp_release(filter);

    rewind(compiled);
    unsigned count = 0;
    printf("[%d][%d] = {.filter = (struct sock_filter[]){\n", level, kind);
    for (struct sock_filter step; fread(&step, sizeof step, 1, compiled) == 1; count++)
        printf("{%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
    printf("}, .len = %u},\n", count);
    fclose(compiled);
}

int main(void)
{
    /* The build machine's kernel must not decide what libseccomp will compile. */
    check(seccomp_api_set(6), "the API level", 6);
    puts("#include \"sandbox/filter.h\"\n"
         "const struct sock_fprog FILTERS[LEVEL_COUNT][FILTER_KINDS] = {");
    for (Level level = 0; level < LEVEL_COUNT; level++)
        for (FilterKind kind = 0; kind < FILTER_KINDS; kind++)
            print_filter(level, kind);
    puts("};");
    return fflush(stdout) != 0;
}
