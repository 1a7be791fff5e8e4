/* Follows constants through one function's registers and stack, to each call that it makes. */
#pragma once

#include "ci/elf/image.h"
#include "ci/elf/value_set.h"

typedef struct Flow Flow;

struct Flow {
    const Image *image;
    const Machine *machine;
    const ArgumentRegisters *parameters;
    int64_t *work; /* it gives up once that is below zero */
    /* Whether the loader fills this address. It then stands for the function that goes there. */
    bool (*is_slot)(const Flow *flow, uint64_t address);
    /* Gets each syscall, call and jump. */
    void (*visit)(const Flow *flow, const Step *step, const ValueSet *target,
                  const ValueSet *registers);
    void *context;
};

void flow_follow(const Flow *flow, const Step *steps, size_t count);
