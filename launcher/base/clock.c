#include "base/clock.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "base/file.h"

static uint64_t read_clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t monotonic_us(void)
{
    return read_clock_us(CLOCK_MONOTONIC);
}

const char *boot_id(void)
{
    static char id[37];
    if (!*id)
        read_kernel_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", id, sizeof id);
    return id;
}

int ms_until(uint64_t deadline_us)
{
    uint64_t now = monotonic_us();
    uint64_t left_ms = now < deadline_us ? (deadline_us - now - 1) / 1000 + 1 : 0;
    return left_ms < INT_MAX ? (int)left_ms : INT_MAX;
}

uint64_t realtime_ms(void)
{
    return read_clock_us(CLOCK_REALTIME) / 1000;
}

Timestamp timestamp_of(uint64_t ms)
{
    time_t seconds = (time_t)(ms / 1000);
    struct tm utc;
    Timestamp stamp;
    size_t used = strftime(stamp.text, sizeof stamp.text, "%FT%T", gmtime_r(&seconds, &utc));
    snprintf(stamp.text + used, sizeof stamp.text - used, ".%03uZ", (unsigned)(ms % 1000));
    return stamp;
}

static const char *read_time_of_day(const char *at, struct tm *time, unsigned *ms)
{
    at = strptime(at, "%R", time);
    if (at && *at == ':')
        at = strptime(at, ":%S", time);
    if (at && *at == '.')
        for (unsigned worth = 100; isdigit((unsigned char)*++at); worth /= 10)
            *ms += worth * (unsigned)(*at - '0');
    return at && *at ? strptime(at, " %z", time) : at;
}

bool timestamp_parse(const char *text, uint64_t *ms)
{
    struct tm time = {0};
    unsigned fraction = 0;
    const char *at = strptime(text, "%F", &time);
    if (at && *at && strchr("Tt ", *at))
        at = read_time_of_day(at + 1, &time, &fraction);
    int day = time.tm_mday;
    time_t seconds = -time.tm_gmtoff;
    seconds += timegm(&time); /* which turns 30 February into March */
    if (!at || *at || seconds < 0 || time.tm_mday != day)
        return false;
    *ms = (uint64_t)seconds * 1000 + fraction;
    return true;
}

bool reach_id_make(ReachId *id)
{
    uint64_t ms = realtime_ms();
    uint16_t random[5] = {0};
    bool is_random = getrandom(random, sizeof random, 0) == sizeof random;
    snprintf(id->text, sizeof id->text, "%08x-%04x-7%03x-%04x-%04x%04x%04x", (uint32_t)(ms >> 16),
             (uint16_t)ms, random[0] & 0xfffU, (random[1] & 0x3fffU) | 0x8000U, random[2],
             random[3], random[4]);
    return is_random;
}

const char *reach_id_tail(const char *id)
{
    const char *dash = strrchr(id, '-');
    return dash ? dash + 1 : id;
}

bool is_reach_id(const char *text)
{
    size_t length = sizeof((ReachId){""}.text) - 1;
    return strspn(text, "0123456789abcdef-") == length && !text[length] &&
           strlen(reach_id_tail(text)) == strlen("123456789abc");
}
