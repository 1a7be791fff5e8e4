/* Arenas and lists. Allocation never returns NULL: without memory the process ends with status
 * 125, and the keeper ends the tool. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/cleanup.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Zeroed memory that the caller frees. */
void *allocate(size_t size) __attribute__((returns_nonnull, malloc));
/* Returns `memory`, which came from another allocator, unless it is NULL. */
void *allocated(void *memory) __attribute__((returns_nonnull));

/* Maps the first part of the heap in one go, which is quicker than a fault for each page. */
void memory_warm_up(void);
/* The same after a fork, whose child also has to map the program's code again. */
void memory_warm_up_fork(void);

/* Owns many allocations that end together. Zero is an empty arena. */
typedef struct {
    struct ArenaBlock *newest;
} Arena;

void *arena_alloc(Arena *arena, size_t size) __attribute__((returns_nonnull));
char *arena_copy(Arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_slice(Arena *arena, const char *text, size_t length) __attribute__((returns_nonnull));
char *arena_format(Arena *arena, const char *format, ...) PRINTF(2);
char *arena_vformat(Arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/* `list` and `item` with `separator` between them; `item` alone where `list` is empty. */
char *arena_join(Arena *arena, const char *list, const char *separator, const char *item);
void arena_free(Arena *arena);

/* A growing array in an arena. Zero is an empty list. Adding may move the items. */
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count;                                                                              \
    }

typedef LIST(const char *) Strings;

/* Room for a list that will hold `count` items at first. */
void *list_make(Arena *arena, size_t count, size_t item_size) __attribute__((returns_nonnull));
/* Returns room for one more item than `count`, followed by a zeroed one: a list of strings is
 * thereby a ready argv. */
void *list_grow(Arena *arena, void *items, size_t count, size_t item_size)
    __attribute__((returns_nonnull));

#define list_add(arena, list, ...)                                                                 \
    do {                                                                                           \
        (list)->items =                                                                            \
            list_grow(arena, (list)->items, (list)->count, sizeof(__typeof__((list)->items[0])));  \
        (list)->items[(list)->count] = (__VA_ARGS__);                                              \
        (list)->count++;                                                                           \
    } while (0)

#define for_each(item, list)                                                                       \
    for (__typeof__((list).items[0]) *(item) = (list).items;                                       \
         (item) && (item) < (list).items + (list).count; (item)++)
