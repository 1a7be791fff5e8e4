/* Run by the build: compiles the table of syscalls with libseccomp, and prints the filters as C. */
#include <err.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stdio.h>

#include "policy/plan/syscalls.h"
#include "sandbox/setup/filter.h"
#include "sandbox/setup/own_syscalls.h"

enum {
    SYSCALL_NUMBERS = 1024,
    SKIP = 3, /* the steps of the shortcut before its search */
};

/* The kernel compiles a filter at each launch, at a cost for each step, and libseccomp spends one
 * on each syscall. So those that always run are left out of its rules, and found ahead of them as
 * runs of numbers. */
typedef struct {
    scmp_filter_ctx rules;
    bool always_runs[SYSCALL_NUMBERS];
} Filter;

/* The numbers at which `always_runs` turns true, false, true and so on. */
typedef struct {
    unsigned at[UINT8_MAX]; /* as far as a step can jump */
    unsigned count;
} Boundaries;

static void check(int result, const char *what, int number)
{
    if (result < 0) {
        errno = -result;
        err(1, "libseccomp refused %s %d", what, number);
    }
}

static void add_rule(Filter *filter, const SyscallRule *rule)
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
        comparisons[count++] = SCMP_CMP(at->argument, SCMP_CMP_MASKED_EQ, at->mask, at->value);
    if (!count && ACTIONS[rule->answer] == SCMP_ACT_ALLOW)
        filter->always_runs[rule->number] = true;
    else
        check(seccomp_rule_add_exact_array(filter->rules, ACTIONS[rule->answer], rule->number,
                                           count, comparisons),
              "the syscall", rule->number);
}

static void add_rules(Filter *filter, Level level, FilterKind kind)
{
    bool uses_ebpf = kind == FILTER_EBPF || kind == FILTER_EBPF_BUT_RENAMES;
    for (const SyscallGroup *group = SYSCALL_GROUPS; group < SYSCALL_GROUPS + SYSCALL_GROUP_COUNT;
         group++)
        for (size_t i = 0; i < group->count && level >= group->level; i++)
            add_rule(filter, &(SyscallRule){group->numbers[i]});
    for (size_t i = 0; i < SYSCALL_RULE_COUNT; i++)
        if (SYSCALL_RULES[i].answer != ANSWER_SELDOM &&
            (SYSCALL_RULES[i].answer != ANSWER_LOOK || kind != FILTER_REDIRECTING))
            add_rule(filter, &SYSCALL_RULES[i]);
    for (size_t i = 0; i < EBPF_RULE_COUNT && uses_ebpf; i++)
        add_rule(filter, &EBPF_RULES[i]);
    for (size_t i = 0; i < READING_RULE_COUNT && filter_lets_reads_run(kind); i++)
        add_rule(filter, &READING_RULES[i]);
    for (size_t i = 0; i < SYSCALL_COUNT && kind != FILTER_REDIRECTING; i++)
        if (SYSCALLS[i].action >= FIRST_LOOKING_ACTION ||
            (uses_ebpf && action_runs_on_ebpf(SYSCALLS[i].action) &&
             (kind == FILTER_EBPF || SYSCALLS[i].action != ACTION_RENAME)))
            add_rule(filter, &(SyscallRule){SYSCALLS[i].number});
    for (size_t i = 0; i < SYSCALL_COUNT && filter_shows_groups(kind); i++)
        filter->always_runs[SYSCALLS[i].number] &= !syscall_shows_groups(SYSCALLS[i].number);
}

static void print_step(struct sock_filter step)
{
    printf("{%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
}

/* How far it is from step `from` of the search to the answer for a number past `passed` boundaries.
 * The search is followed by "allow", and that by libseccomp's rules. */
static unsigned to_answer(const Boundaries *boundaries, unsigned from, unsigned passed)
{
    return boundaries->count - from - passed % 2;
}

/* A binary search among the boundaries from `first` up to `end`, whose first step is `step`. */
static void print_search(const Boundaries *boundaries, unsigned first, unsigned end, unsigned step)
{
    if (first == end)
        return;
    unsigned middle = (first + end) / 2;
    unsigned above = middle + 1 < end ? middle - first : to_answer(boundaries, step, end);
    unsigned below = first < middle ? 0 : to_answer(boundaries, step, first);
    print_step((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, boundaries->at[middle],
                                            (uint8_t)above, (uint8_t)below));
    print_search(boundaries, first, middle, step + 1);
    print_search(boundaries, middle + 1, end, step + 1 + middle - first);
}

/* Returns the number of its steps. */
static unsigned print_shortcut(const Filter *filter)
{
    Boundaries boundaries = {0};
    for (unsigned number = 0; number < SYSCALL_NUMBERS; number++) {
        if (boundaries.count + SKIP == COUNT(boundaries.at))
            errx(1, "the syscalls that always run are too scattered for one search");
        if (filter->always_runs[number] != boundaries.count % 2)
            boundaries.at[boundaries.count++] = number;
    }
    print_step((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                                            offsetof(struct seccomp_data, arch)));
    print_step((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, seccomp_arch_native(), 0,
                                            (uint8_t)(boundaries.count + 2)));
    print_step(
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
    print_search(&boundaries, 0, boundaries.count, 0);
    print_step((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
    return SKIP + boundaries.count + 1;
}

static Filter start_filter(uint32_t otherwise)
{
    Filter filter = {seccomp_init(otherwise)};
    if (!filter.rules)
        err(1, "cannot start a filter");
    check(seccomp_attr_set(filter.rules, SCMP_FLTATR_ACT_BADARCH, otherwise), "the attribute", 0);
    return filter;
}

static void print_filter(const Filter *filter)
{
    FILE *compiled = tmpfile();
    if (!compiled)
        err(1, "cannot make a temporary file");
    check(seccomp_export_bpf(filter->rules, fileno(compiled)), "to export to", fileno(compiled));
    seccomp_release(filter->rules);

    rewind(compiled);
    puts("{.filter = (struct sock_filter[]){");
    unsigned count = print_shortcut(filter);
    for (struct sock_filter step; fread(&step, sizeof step, 1, compiled) == 1; count++)
        print_step(step);
    printf("}, .len = %u}", count);
    fclose(compiled);
}

/* Whatever is not on the list goes to the supervisor, which refuses it and records that. */
static void print_tool_filter(Level level, FilterKind kind)
{
    Filter filter = start_filter(SCMP_ACT_NOTIFY);
    check(seccomp_syscall_priority(filter.rules, SCMP_SYS(openat), UINT8_MAX), "to put first",
          SCMP_SYS(openat));
    add_rules(&filter, level, kind);
    printf("[%d][%d] = ", level, kind);
    print_filter(&filter);
    puts(",");
}

/* ENOSYS lets a newer libc fall back to a syscall that is listed. */
static void print_own_filter(const char *name, bool watches, const SyscallRule *rules, size_t count)
{
    Filter filter = start_filter(SCMP_ACT_ERRNO(ENOSYS));
    for (size_t i = 0; i < COUNT(COMMON_SYSCALLS); i++)
        add_rule(&filter, &COMMON_SYSCALLS[i]);
    for (size_t i = 0; i < COUNT(WATCHING_SYSCALLS) && watches; i++)
        add_rule(&filter, &WATCHING_SYSCALLS[i]);
    for (size_t i = 0; i < count; i++)
        add_rule(&filter, &rules[i]);
    printf("const struct sock_fprog %s = ", name);
    print_filter(&filter);
    puts(";");
}

int main(void)
{
    /* The build machine's kernel must not decide what libseccomp will compile. */
    check(seccomp_api_set(6), "the API level", 6);
    puts("#include \"sandbox/setup/filter.h\"\n"
         "const struct sock_fprog FILTERS[LEVEL_COUNT][FILTER_KINDS] = {");
    for (Level level = 0; level < LEVEL_COUNT; level++)
        for (FilterKind kind = 0; kind < FILTER_KINDS; kind++)
            print_tool_filter(level, kind);
    puts("};");
    print_own_filter("SUPERVISOR_FILTER", true, SUPERVISOR_SYSCALLS, COUNT(SUPERVISOR_SYSCALLS));
    print_own_filter("KEEPER_FILTER", true, KEEPER_SYSCALLS, COUNT(KEEPER_SYSCALLS));
    print_own_filter("GUARD_FILTER", false, GUARD_SYSCALLS, COUNT(GUARD_SYSCALLS));
    print_own_filter("DIALER_FILTER", false, DIALER_SYSCALLS, COUNT(DIALER_SYSCALLS));
    return fflush(stdout) != 0;
}
