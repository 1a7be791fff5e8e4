/* Where the LSM programs stay between calls. Each build of them, a generation, has a folder of its
 * own, so that an upgrade changes nothing under a running call:
 *
 *   GENERATION/calls, slots    the maps, with `borrowers`
 *   GENERATION/link-N          the attached programs
 *   GENERATION/N/ring          each slot's ring; a call locks N
 *   GENERATION/spare-N         the rings that calls borrow
 *
 * A call holds a shared lock on its generation, and loading and unloading lock the folder above. */
#pragma once

#include "base/error.h"

#define BPF_MOUNT "/sys/fs/bpf"
#define PINS BPF_MOUNT "/reach"

enum {
    LINK_COUNT = 31
};

/* Named after the programs' content. The build defines it. */
extern const char GENERATION[];

typedef struct {
    int folder; /* -1 where it is not open */
    /* Held, so that the programs stay attached even if somebody removes the pins. */
    int links[LINK_COUNT];
} Pins;

#define NO_PINS ((Pins){.folder = -1})

/* False where this build's generation is missing or not whole. */
bool pins_open(Pins *pins);
void pins_close(Pins *pins);

/* Returns the pinned map at `name` in `folder`, or -1. */
int pins_get(int folder, const char *name);
bool pins_put(int folder, const char *name, int fd);
const char *pins_link_name(Arena *arena, int number);
/* `index` is a slot's, or beyond those a spare ring's. */
const char *pins_ring_name(Arena *arena, unsigned index);

/* Returns PINS, locked, or -1. `makes` mounts and makes what is missing; without it, errno is
 * ENOENT where nothing was ever loaded. */
int pins_lock(bool makes, Error *error);
