#include "support.h"

void refute(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

Bytes take_first_line(Bytes *input)
{
    char *end = memchr(input->data, '\n', input->size);
    Bytes line = {input->data, end ? (size_t)(end - input->data) : input->size};
    size_t taken = line.size + (end != NULL);
    line.data[line.size] = '\0';
    *input = (Bytes){input->data + taken, input->size - taken};
    return line;
}

const Manifest *fixed_manifest(const char *text)
{
    static Manifest manifest;
    Error error;
    if (!manifest.path && !manifest_parse(&manifest, MANIFEST_NAME, text, strlen(text), &error))
        refute(error.message, __FILE__, __LINE__);
    return &manifest;
}

bool is_json(const char *data, size_t size)
{
    json_error_t fault;
    SCOPED_JSON json_t *value =
        json_loadb(data, size, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
    return value || json_error_code(&fault) == json_error_numeric_overflow ||
           json_error_code(&fault) == json_error_null_byte_in_key;
}

void expect_json_lines(const Buffer *lines)
{
    const char *start = buffer_text(lines);
    for (const char *end; (end = strchr(start, '\n')); start = end + 1)
        expect(is_json(start, (size_t)(end - start)));
    expect(start == buffer_text(lines) + lines->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_free) Arena arena = {0};
    json_setup();
    fuzz(&arena, (Bytes){arena_slice(&arena, size ? (const char *)data : "", size), size});
    return 0;
}
