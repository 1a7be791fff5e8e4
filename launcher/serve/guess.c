#include "serve/guess.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum {
    MOST_TOOLS = 2047
};

/* Tools count from 1, in the manifest's order. */
struct Guess {
    _Atomic uint16_t latest;
    _Atomic uint16_t follower[MOST_TOOLS + 1];
};

Guess *guess_open(void)
{
    Guess *guess =
        mmap(NULL, sizeof *guess, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return guess == MAP_FAILED ? NULL : guess;
}

void guess_close(Guess *guess)
{
    if (guess)
        munmap(guess, sizeof *guess);
}

void guess_learn(Guess *guess, const Manifest *manifest, const char *tool)
{
    const Tool *called = manifest_tool(manifest, tool);
    ptrdiff_t number = called ? called - manifest->tools.items + 1 : 0;
    if (guess && number && number <= MOST_TOOLS)
        guess->follower[atomic_exchange(&guess->latest, (uint16_t)number)] = (uint16_t)number;
}

const Tool *guess_next(const Guess *guess, const Manifest *manifest)
{
    size_t latest = guess ? guess->latest : 0;
    size_t next = latest ? guess->follower[latest] ?: latest : 0;
    return next && next <= manifest->tools.count ? &manifest->tools.items[next - 1] : NULL;
}
