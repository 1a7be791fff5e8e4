/* The seccomp filters. They are compiled when Reach is built, so that a call only loads one. */
#pragma once

#include <linux/filter.h>

#include "sandbox/sandbox.h"

typedef enum {
    FILTER_PLAIN,
    FILTER_REDIRECTING, /* also notifies the syscalls that only look at a path */
    FILTER_HOOKED,      /* lets through what the LSM programs judge */
    FILTER_READING,     /* lets through an open that only reads */
    FILTER_KINDS,
} FilterKind;

extern const struct sock_fprog FILTERS[LEVEL_COUNT][FILTER_KINDS];

/* Returns the listener, or -1. */
int filter_load(const Sandbox *sandbox, Error *error);

/* Fails inside another call. Any other step would only add violations to that call's record. */
bool filter_check_not_nested(Error *error);
