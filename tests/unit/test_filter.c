/* Runs the compiled filters step by step, and compares each answer with the table of syscalls. */
#include <errno.h>
#include <linux/audit.h>
#include <linux/seccomp.h>

#include "policy/plan/syscalls.h"
#include "sandbox/setup/filter.h"
#include "support.h"

#ifdef __x86_64__
#define OWN_ARCH AUDIT_ARCH_X86_64
#else
#define OWN_ARCH AUDIT_ARCH_AARCH64
#endif

enum {
    PAST_ALL_NUMBERS = 1100,
    X32_BIT = 0x40000000,
};

typedef struct seccomp_data Asked;

static const SyscallRule *rule_for(const SyscallRule *rules, size_t count, const Asked *asked)
{
    for (const SyscallRule *rule = rules; rule < rules + count; rule++) {
        bool holds = rule->number == asked->nr;
        for (const Condition *at = rule->conditions;
             at < rule->conditions + COUNT(rule->conditions); at++)
            holds = holds && (asked->args[at->argument] & at->mask) == at->value;
        if (holds)
            return rule;
    }
    return NULL;
}

static bool is_in_a_group(Level level, int number)
{
    for (size_t group = 0; group < SYSCALL_GROUP_COUNT; group++)
        for (size_t i = 0; i < SYSCALL_GROUPS[group].count; i++)
            if (SYSCALL_GROUPS[group].numbers[i] == number && level >= SYSCALL_GROUPS[group].level)
                return true;
    return false;
}

static bool runs_under(FilterKind kind, const Asked *asked)
{
    const Syscall *judged = syscall_find(asked->nr);
    if (judged && judged->action >= FIRST_LOOKING_ACTION)
        return kind != FILTER_REDIRECTING;
    if (kind == FILTER_EBPF_BUT_RENAMES)
        return !(judged && judged->action == ACTION_RENAME) && runs_under(FILTER_EBPF, asked);
    if (kind == FILTER_EBPF)
        return (judged && action_runs_on_ebpf(judged->action)) ||
               rule_for(EBPF_RULES, EBPF_RULE_COUNT, asked);
    return filter_lets_reads_run(kind) && rule_for(READING_RULES, READING_RULE_COUNT, asked);
}

static uint32_t answer_of_table(Level level, FilterKind kind, const Asked *asked)
{
    if (filter_shows_groups(kind) && syscall_shows_groups(asked->nr))
        return SECCOMP_RET_USER_NOTIF;
    if (is_in_a_group(level, asked->nr) || runs_under(kind, asked))
        return SECCOMP_RET_ALLOW;
    const uint32_t answers[] = {
        [ANSWER_RUN] = SECCOMP_RET_ALLOW,
        [ANSWER_SELDOM] = SECCOMP_RET_USER_NOTIF,
        [ANSWER_LOOK] = kind == FILTER_REDIRECTING ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ALLOW,
        [ANSWER_ABSENT] = SECCOMP_RET_ERRNO | ENOSYS,
        [ANSWER_SUCCESS] = SECCOMP_RET_ERRNO,
    };
    const SyscallRule *rule = rule_for(SYSCALL_RULES, SYSCALL_RULE_COUNT, asked);
    return rule ? answers[rule->answer] : SECCOMP_RET_USER_NOTIF;
}

static void assert_as_the_table_says(const Asked *asked)
{
    for (Level level = 0; level < LEVEL_COUNT; level++)
        for (FilterKind kind = 0; kind < FILTER_KINDS; kind++) {
            uint32_t given = filter_answer(&FILTERS[level][kind], asked);
            uint32_t due = asked->arch == OWN_ARCH ? answer_of_table(level, kind, asked)
                                                   : SECCOMP_RET_USER_NOTIF;
            if (given != due)
                print_error("level %d, kind %d, syscall %d(%#llx, %#llx, %#llx)\n", level, kind,
                            asked->nr, asked->args[0], asked->args[1], asked->args[2]);
            assert_int_equal(given, due);
        }
}

static void every_number_is_answered_as_the_table_says(void **state)
{
    (void)state;
    for (int number = -1; number < PAST_ALL_NUMBERS; number++) {
        Asked asked = {number, OWN_ARCH};
        assert_as_the_table_says(&asked);
        memset(asked.args, 0xff, sizeof asked.args);
        assert_as_the_table_says(&asked);
    }
}

static void no_number_of_another_abi_runs(void **state)
{
    (void)state;
    for (int number = 0; number < PAST_ALL_NUMBERS; number++) {
        assert_as_the_table_says(&(Asked){number | X32_BIT, OWN_ARCH});
        assert_as_the_table_says(&(Asked){number, AUDIT_ARCH_I386});
        assert_as_the_table_says(&(Asked){number, AUDIT_ARCH_ARM});
    }
}

/* With the arguments that each rule names, and with every single bit of them turned. */
static void try_around(const SyscallRule *rules, size_t count)
{
    for (const SyscallRule *rule = rules; rule < rules + count; rule++) {
        Asked named = {rule->number, OWN_ARCH};
        for (size_t i = 0; i < COUNT(rule->conditions); i++)
            named.args[rule->conditions[i].argument] |= rule->conditions[i].value;
        assert_as_the_table_says(&named);
        for (unsigned bit = 0; bit < 8 * sizeof named.args; bit++) {
            Asked near = named;
            near.args[bit / 64] ^= 1ULL << bit % 64;
            assert_as_the_table_says(&near);
        }
    }
}

static void a_rule_holds_for_its_arguments_and_no_others(void **state)
{
    (void)state;
    try_around(SYSCALL_RULES, SYSCALL_RULE_COUNT);
    try_around(EBPF_RULES, EBPF_RULE_COUNT);
    try_around(READING_RULES, READING_RULE_COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_number_is_answered_as_the_table_says),
        cmocka_unit_test(no_number_of_another_abi_runs),
        cmocka_unit_test(a_rule_holds_for_its_arguments_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
