#include "manifest/formats.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define ALPHANUMERIC DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    MINUTES_A_DAY = 24 * 60,
    LONGEST_LOCAL_PART = 64,
    LONGEST_MAILBOX = 254,
};

/* In a shape, 9 is a digit and f a hex digit. Returns what follows it in the text, or NULL. */
static const char *after_shape(const char *text, const char *shape)
{
    for (; text && *shape; text++, shape++) {
        int letter = (unsigned char)*text;
        if (*shape == '9'   ? !isdigit(letter)
            : *shape == 'f' ? !isxdigit(letter)
                            : toupper(letter) != *shape)
            return NULL;
    }
    return text;
}

static bool has_shape(const char *text, const char *shape)
{
    const char *rest = after_shape(text, shape);
    return rest && !*rest;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + text[1] - '0';
}

static bool is_day(const char *date)
{
    static const int DAYS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int year = two_digits(date) * 100 + two_digits(date + 2);
    int month = two_digits(date + 5);
    int day = two_digits(date + 8);
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return month >= 1 && month <= 12 && day >= 1 &&
           day <= DAYS[month - 1] + (month == 2 && is_leap);
}

static bool is_date(const char *text)
{
    return has_shape(text, "9999-99-99") && is_day(text);
}

/* Of HH:MM; -1 where a clock shows no such time. */
static int minute_of_day(const char *time)
{
    int minute = two_digits(time) * 60 + two_digits(time + 3);
    return minute < MINUTES_A_DAY && two_digits(time + 3) < 60 ? minute : -1;
}

/* RFC 3339. */
static bool is_date_time(const char *text)
{
    const char *zone = after_shape(text, "9999-99-99T99:99:99");
    if (after_shape(zone, ".9"))
        zone += 1 + strspn(zone + 1, DIGITS);
    bool is_utc = has_shape(zone, "Z");
    if (!is_utc && !has_shape(zone, "+99:99") && !has_shape(zone, "-99:99"))
        return false;
    int minute = minute_of_day(text + 11);
    int second = two_digits(text + 17);
    int offset = is_utc ? 0 : minute_of_day(zone + 1);
    int in_utc = (minute + (*zone == '-' ? offset : MINUTES_A_DAY - offset)) % MINUTES_A_DAY;
    return is_day(text) && minute >= 0 && offset >= 0 &&
           (second < 60 || (second == 60 && in_utc == MINUTES_A_DAY - 1));
}

static bool is_uuid(const char *text)
{
    return has_shape(text, "ffffffff-ffff-ffff-ffff-ffffffffffff");
}

static const char *after_dotted_words(const char *text, const char *letters)
{
    for (size_t length; (length = strspn(text, letters)); text += length + 1)
        if (text[length] != '.')
            return text + length;
    return NULL;
}

static const char *after_quoted(const char *text)
{
    for (text++; *text != '"'; text++) {
        text += *text == '\\';
        if (!isprint((unsigned char)*text))
            return NULL;
    }
    return text + 1;
}

static bool is_domain(const char *text)
{
    if (*text == '[' && ends_with(text, "]")) {
        struct in6_addr address;
        SCOPED_MEMORY char *inner = allocated(strndup(text + 1, strlen(text) - 2));
        const char *of_ipv6 = after_shape(inner, "IPV6:");
        return inet_pton(of_ipv6 ? AF_INET6 : AF_INET, of_ipv6 ?: inner, &address) == 1;
    }
    const char *rest = after_dotted_words(text, ALPHANUMERIC "-");
    return rest && !*rest && *text != '-' && rest[-1] != '-' && !strstr(text, ".-") &&
           !strstr(text, "-.");
}

/* The Mailbox of RFC 5321. */
static bool is_email(const char *text)
{
    const char *at = *text == '"' ? after_quoted(text)
                                  : after_dotted_words(text, ALPHANUMERIC "!#$%&'*+-/=?^_`{|}~");
    return at && *at == '@' && at - text <= LONGEST_LOCAL_PART && strlen(text) <= LONGEST_MAILBOX &&
           is_domain(at + 1);
}

const Format *format_find(const char *name)
{
    static const Format FORMATS[] = {
        {"date", "2026-12-31", is_date},
        {"date-time", "2026-12-31T09:30:00Z", is_date_time},
        {"email", "name@example.com", is_email},
        {"uuid", "019b5661-7c40-7d11-a3f2-5be0c1d2e3f4", is_uuid},
    };
    for (size_t i = 0; i < COUNT(FORMATS); i++)
        if (strcasecmp(FORMATS[i].name, name) == 0)
            return &FORMATS[i];
    return NULL;
}
