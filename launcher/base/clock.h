/* Time, and the Reach ID that is made from it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Microseconds on a clock that never steps. */
uint64_t monotonic_us(void);
/* For poll(): the milliseconds until that time of the same clock, rounded up; 0 once it has come.
 */
int ms_until(uint64_t deadline_us);
/* Differs after each restart of the machine. Empty where it cannot be read. */
const char *boot_id(void);

/* Milliseconds since 1970. */
uint64_t realtime_ms(void);

typedef struct {
    char text[40];
} Timestamp;

/* RFC 3339 in UTC, with milliseconds. */
Timestamp timestamp_of(uint64_t ms);
/* A date, or a date and a time to the minute or finer. It is in UTC unless it names an offset. */
bool timestamp_parse(const char *text, uint64_t *ms);

typedef struct {
    char text[37];
} ReachId;

/* Its last, random part: enough to tell calls apart where a name has to be short. */
const char *reach_id_tail(const char *id);

bool is_reach_id(const char *text);

/* A UUIDv7 (RFC 9562). Fails only where the kernel gives no random bytes. */
bool reach_id_make(ReachId *id);
