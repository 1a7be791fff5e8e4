#include "base/memory.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/exit_status.h"

struct ArenaBlock {
    struct ArenaBlock *older;
    size_t usual_size;
    size_t left;
    max_align_t bytes[];
};

enum {
    FIRST_CAPACITY = 4,
    WARM_BYTES = 112 * 1024,
#ifdef SANITIZED
    BLOCK_BYTES = 0, /* one block an allocation, so that the sanitizer sees the end of each */
#else
    BLOCK_BYTES = 960,
#endif
};

#define LARGEST_WARM_SEGMENT (2U << 20)

void *allocated(void *memory)
{
    if (!memory) {
        fputs("reach: out of memory; free some, or raise this process's limit\n", stderr);
        _exit(EXIT_REACH_FAILED);
    }
    return memory;
}

void *allocate(size_t size)
{
    return allocated(calloc(1, size ? size : 1));
}

void memory_warm_up(void)
{
    SCOPED_MEMORY char *start = aligned_alloc((size_t)getpagesize(), WARM_BYTES);
    if (start)
        madvise(start, WARM_BYTES, MADV_POPULATE_WRITE);
}

static int map_segments(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        uintptr_t offset = start % (uintptr_t)getpagesize();
        if (segment->p_type == PT_LOAD && segment->p_memsz <= LARGEST_WARM_SEGMENT)
            madvise((void *)(start - offset), segment->p_memsz + offset, MADV_POPULATE_READ);
    }
    return 0;
}

void memory_warm_up_fork(void)
{
    memory_warm_up();
    dl_iterate_phdr(map_segments, NULL);
}

void *arena_alloc(Arena *arena, size_t size)
{
    struct ArenaBlock *block = arena->newest;
    if (BLOCK_BYTES)
        size = roundup(size, _Alignof(max_align_t));
    if (!block || block->left < size || !size) {
        size_t usual = block ? MIN(2 * block->usual_size, 16 * (size_t)BLOCK_BYTES) : BLOCK_BYTES;
        block = allocate(sizeof *block + MAX(size, usual));
        *block = (struct ArenaBlock){arena->newest, usual, MAX(size, usual)};
        arena->newest = block;
    }
    block->left -= size;
    return (char *)block->bytes + block->left;
}

char *arena_slice(Arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_copy(Arena *arena, const char *text)
{
    return arena_slice(arena, text, strlen(text));
}

char *arena_vformat(Arena *arena, const char *format, va_list arguments)
{
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    char *kept = arena_copy(arena, allocated(length < 0 ? NULL : text));
    free(text);
    return kept;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

char *arena_join(Arena *arena, const char *list, const char *separator, const char *item)
{
    return arena_format(arena, "%s%s%s", list, *list ? separator : "", item);
}

void arena_free(Arena *arena)
{
    while (arena->newest) {
        struct ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}

/* The capacity is implied by the count: the next power of two. */
void *list_make(Arena *arena, size_t count, size_t item_size)
{
    size_t capacity = FIRST_CAPACITY;
    while (capacity < count)
        capacity *= 2;
    return arena_alloc(arena, (capacity + 1) * item_size);
}

void *list_grow(Arena *arena, void *items, size_t count, size_t item_size)
{
    if (!items)
        return list_make(arena, 1, item_size);
    if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
        return items;
    return memcpy(list_make(arena, count + 1, item_size), items, count * item_size);
}
