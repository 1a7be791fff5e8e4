#include "policy/schema/formats.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <math.h>

#define DIGITS "0123456789"
#define ALPHANUMERIC DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    MINUTES_A_DAY = 24 * 60,
    LONGEST_LOCAL_PART = 64,
    LONGEST_MAILBOX = 254,
    LONGEST_LABEL = 63,
    LONGEST_HOSTNAME = 253,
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
static bool is_zoned_time(const char *text)
{
    const char *zone = after_shape(text, "99:99:99");
    if (after_shape(zone, ".9"))
        zone += 1 + strspn(zone + 1, DIGITS);
    bool is_utc = has_shape(zone, "Z");
    if (!is_utc && !has_shape(zone, "+99:99") && !has_shape(zone, "-99:99"))
        return false;
    int minute = minute_of_day(text);
    int second = two_digits(text + 6);
    int offset = is_utc ? 0 : minute_of_day(zone + 1);
    int in_utc = (minute + (*zone == '-' ? offset : MINUTES_A_DAY - offset)) % MINUTES_A_DAY;
    return minute >= 0 && offset >= 0 &&
           (second < 60 || (second == 60 && in_utc == MINUTES_A_DAY - 1));
}

static bool is_date_time(const char *text)
{
    const char *time = after_shape(text, "9999-99-99T");
    return time && is_day(text) && is_zoned_time(time);
}

/* Pydantic and zod give this format to a time with no zone as well. */
static bool is_time(const char *text)
{
    SCOPED(arena_free) Arena arena = {0};
    return is_zoned_time(text) || is_zoned_time(arena_format(&arena, "%sZ", text));
}

/* Numbers, each with one of the units, in their order. */
static const char *after_amounts(const char *text, const char *units)
{
    for (size_t size; (size = strspn(text, DIGITS)); text += size + 1) {
        if (after_shape(text + size, ".9"))
            size += 1 + strspn(text + size + 1, DIGITS);
        units = text[size] ? strchr(units, text[size]) : NULL;
        if (!units)
            break;
        units++;
    }
    return text;
}

/* ISO 8601, with the sign and the fractions that Python and Java write. */
static bool is_duration(const char *text)
{
    const char *date = after_shape(text + (*text == '-'), "P");
    const char *time = date ? after_amounts(date, "YMWD") : NULL;
    if (!time || *time != 'T')
        return time && time > date && !*time;
    return time[1] && !*after_amounts(time + 1, "HMS");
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

static bool is_ipv4(const char *text)
{
    return inet_pton(AF_INET, text, &(struct in_addr){0}) == 1;
}

static bool is_ipv6(const char *text)
{
    return inet_pton(AF_INET6, text, &(struct in6_addr){0}) == 1;
}

/* RFC 1123. A dot may end it. */
static bool is_hostname(const char *text)
{
    const char *label = text;
    do {
        size_t size = strspn(label, ALPHANUMERIC "-");
        if (!size || size > LONGEST_LABEL || *label == '-' || label[size - 1] == '-' ||
            (label[size] && label[size] != '.'))
            return false;
        label += size + (label[size] == '.');
    } while (*label);
    return label - text - (label[-1] == '.') <= LONGEST_HOSTNAME;
}

static bool is_domain(const char *text)
{
    if (*text != '[' || !ends_with(text, "]"))
        return is_hostname(text) && !ends_with(text, ".");
    SCOPED_MEMORY char *inner = allocated(strndup(text + 1, strlen(text) - 2));
    const char *of_ipv6 = after_shape(inner, "IPV6:");
    return of_ipv6 ? is_ipv6(of_ipv6) : is_ipv4(inner);
}

/* The Mailbox of RFC 5321. */
static bool is_email(const char *text)
{
    const char *at = *text == '"' ? after_quoted(text)
                                  : after_dotted_words(text, ALPHANUMERIC "!#$%&'*+-/=?^_`{|}~");
    return at && *at == '@' && at - text <= LONGEST_LOCAL_PART && strlen(text) <= LONGEST_MAILBOX &&
           is_domain(at + 1);
}

/* Past what any part of a URI may hold, and `more`. That includes other scripts than Latin, as in
 * an IRI, since URL parsers take those and real addresses have them. */
static const char *after_uri_part(const char *text, const char *more)
{
    while (*text && (!isascii(*text) || strchr(ALPHANUMERIC "-._~!$&'()*+,;=", *text) ||
                     strchr(more, *text) || after_shape(text, "%ff")))
        text++;
    return text;
}

static const char *after_authority(const char *text)
{
    const char *user_end = after_uri_part(text, ":");
    const char *host = *user_end == '@' ? user_end + 1 : text;
    const char *end = after_uri_part(host, "");
    if (*host == '[') {
        SCOPED_MEMORY char *address = allocated(strndup(host + 1, strcspn(host + 1, "]")));
        if (!strchr(host, ']') || !is_ipv6(address))
            return NULL;
        end = strchr(host, ']') + 1;
    }
    end += *end == ':' ? 1 + strspn(end + 1, DIGITS) : 0;
    return !*end || strchr("/?#", *end) ? end : NULL;
}

static const char *after_scheme(const char *text)
{
    size_t size = isalpha((unsigned char)*text) ? strspn(text, ALPHANUMERIC "+-.") : 0;
    return size && text[size] == ':' ? text + size + 1 : NULL;
}

/* RFC 3986, and the brackets of a query such as `?page[size]=2`. */
static bool is_uri_reference(const char *text)
{
    const char *rest = after_scheme(text);
    if (!rest && text[strcspn(text, ":/?#")] == ':')
        return false;
    rest = rest ?: text;
    if (starts_with(rest, "//") && !(rest = after_authority(rest + 2)))
        return false;
    rest = after_uri_part(rest, ":@/");
    rest = *rest == '?' ? after_uri_part(rest, ":@/?[]") : rest;
    rest = *rest == '#' ? after_uri_part(rest + 1, ":@/?[]") : rest;
    return !*rest;
}

static bool is_uri(const char *text)
{
    return after_scheme(text) && is_uri_reference(text);
}

/* Either alphabet of RFC 4648, with or without its padding, as Protocol Buffers' JSON has it. */
static bool is_base64(const char *text)
{
    size_t size = strspn(text, ALPHANUMERIC "+/-_");
    size_t padding = strspn(text + size, "=");
    return !text[size + padding] && size % 4 != 1 && (!padding || padding == (4 - size % 4) % 4);
}

static const Format FORMATS[] = {
    {"date", "2026-12-31", is_date},
    {"date-time", "2026-12-31T09:30:00Z", is_date_time},
    {"time", "09:30:00Z", is_time},
    {"duration", "P1DT12H", is_duration},
    {"email", "name@example.com", is_email},
    {"uuid", "019b5661-7c40-7d11-a3f2-5be0c1d2e3f4", is_uuid},
    {"hostname", "www.example.com", is_hostname},
    {"ipv4", "192.0.2.1", is_ipv4},
    {"ipv6", "2001:db8::1", is_ipv6},
    {"uri", "https://example.com/a%20b", is_uri},
    {"iri", "https://example.com/a%20b", is_uri},
    {"uri-reference", "../a%20b", is_uri_reference},
    {"iri-reference", "../a%20b", is_uri_reference},
    {"byte", "aGk=", is_base64},
    {"int8", "an integer from -128 to 127", NULL, INT8_MIN, INT8_MAX},
    {"int16", "an integer from -32768 to 32767", NULL, INT16_MIN, INT16_MAX},
    {"int32", "an integer from -2147483648 to 2147483647", NULL, INT32_MIN, INT32_MAX},
    {"int64", "an integer from -2^63 to below 2^63", NULL, INT64_MIN, INT64_MAX},
    {"uint8", "an integer from 0 to 255", NULL, 0, UINT8_MAX},
    {"uint16", "an integer from 0 to 65535", NULL, 0, UINT16_MAX},
    {"uint32", "an integer from 0 to 4294967295", NULL, 0, UINT32_MAX},
    {"uint64", "an integer from 0 to below 2^64", NULL, 0, UINT64_MAX},
    {"uint", "an integer from 0 to below 2^64", NULL, 0, UINT64_MAX},
    {"float"},
    {"double"},
    {"binary"},
    {"password"},
    {"path"},
    {"file-path"},
    {"directory-path"},
};

const Format *format_find(const char *name)
{
    for (size_t i = 0; i < COUNT(FORMATS); i++)
        if (strcasecmp(FORMATS[i].name, name) == 0)
            return &FORMATS[i];
    return NULL;
}

const char *format_advice(Arena *arena, const char *name)
{
    Spelling spelling = {.typed = name};
    for (size_t i = 0; i < COUNT(FORMATS); i++)
        spelling_offer(&spelling, FORMATS[i].name);
    return spelling_advice(arena, &spelling, "; add a `pattern` to check it");
}

bool format_takes(const Format *format, const json_t *value)
{
    const char *text = json_string_value(value);
    if (text && format->fits)
        return strlen(text) == json_string_length(value) && format->fits(text);
    if (!json_is_number(value) || format->most == 0)
        return true;
    long double number =
        json_is_integer(value) ? (long double)json_integer_value(value) : json_real_value(value);
    return number >= format->least && number <= format->most && number == floorl(number);
}
