#include "sandbox/ebpf/glob.h"

#include <stdbool.h>
#include <stdio.h>

enum {
    LAST_BIT = 63
};

/* Lets the bytes of the glob's first piece lead to `bit`, and returns the piece's length. A
 * manifest's only wildcard is `*`, but Reach's own deny rules have ranges such as [0-9] too. */
static size_t take_piece(Machine *machine, __u64 bit, const char *glob)
{
    unsigned char first, last;
    bool is_range = sscanf(glob, "[%c-%c]", &first, &last) == 2;
    if (!is_range)
        first = last = (unsigned char)*glob;
    for (unsigned byte = first; byte <= last; byte++)
        machine->takes[byte] |= bit;
    return is_range ? sizeof "[0-9]" - 1 : 1;
}

int machine_add(Machine *machine, const char *glob)
{
    Machine grown = *machine;
    int bit = machine->ends ? LAST_BIT + 1 - __builtin_clzll(machine->ends) : 0;
    if (bit > LAST_BIT)
        return -1;
    grown.starts |= 1ULL << bit;
    for (size_t length; *glob; glob += length) {
        length = 1;
        if (*glob == '*')
            grown.stars |= 1ULL << bit;
        else if (++bit <= LAST_BIT)
            length = take_piece(&grown, 1ULL << bit, glob);
        else
            return -1;
    }
    grown.ends |= 1ULL << bit;
    *machine = grown;
    return bit;
}
