/* The seccomp filters. They are compiled when Reach is built, so that a call only loads one. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "sandbox/setup/sandbox.h"

typedef enum {
    FILTER_PLAIN,
    FILTER_REDIRECTING,      /* also notifies the syscalls that only look at a path */
    FILTER_EBPF,             /* lets through what the LSM programs judge */
    FILTER_EBPF_BUT_RENAMES, /* the same, but the broker sees each rename first */
    FILTER_READING,          /* lets through an open that only reads */
    FILTER_GROUPS,           /* also notifies the syscalls that show groups */
    FILTER_READING_GROUPS,
    FILTER_KINDS,
} FilterKind;

static inline bool filter_lets_reads_run(FilterKind kind)
{
    return kind == FILTER_READING || kind == FILTER_READING_GROUPS;
}

static inline bool filter_shows_groups(FilterKind kind)
{
    return kind == FILTER_GROUPS || kind == FILTER_READING_GROUPS;
}

extern const struct sock_fprog FILTERS[LEVEL_COUNT][FILTER_KINDS];
extern const struct sock_fprog SUPERVISOR_FILTER, KEEPER_FILTER, GUARD_FILTER, DIALER_FILTER;

struct sock_fprog filter_for(const Sandbox *sandbox);
/* Runs it as the kernel would, and returns a SECCOMP_RET_ value. */
uint32_t filter_answer(const struct sock_fprog *filter, const struct seccomp_data *asked);

/* Returns the listener, or -1. */
int filter_load(const Sandbox *sandbox, Error *error);

/* For one of Reach's own processes, which nobody else of its user may then trace or read. */
bool filter_confine_self(const struct sock_fprog *filter, Error *error);

/* Fails inside another call. Any other step would only add violations to that call's record. */
bool filter_check_not_nested(Error *error);
