#include "sandbox/cue.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/passing.h"

/* The streams come first. The file holds each text with its NUL, and the message counts argv. */
enum {
    PASSED_TEXTS = STDERR_FILENO + 1,
    PASSED_COUNT,
};

bool cue_send(int socket, const Cue *cue, const int streams[3])
{
    SCOPED(buffer_free) Buffer texts = {0};
    buffer_add(&texts, cue->executable, strlen(cue->executable) + 1);
    for_each(text, cue->argv)
        buffer_add(&texts, *text, strlen(*text) + 1);
    for_each(text, cue->environment)
        buffer_add(&texts, *text, strlen(*text) + 1);
    SCOPED_FD int file = sealed_file(texts.data, texts.size);
    int passed[PASSED_COUNT] = {[PASSED_TEXTS] = file};
    for (int number = 0; number <= STDERR_FILENO; number++)
        passed[number] = streams[number] < 0 ? number : streams[number];
    return file >= 0 &&
           send_with_fds(socket, &cue->argv.count, sizeof cue->argv.count, passed, PASSED_COUNT);
}

bool cue_await(int socket, Arena *arena, Cue *cue)
{
    size_t arguments;
    int passed[PASSED_COUNT];
    Bytes texts;
    if (!receive_with_fds(socket, &arguments, sizeof arguments, passed, PASSED_COUNT) ||
        !read_to_end(arena, passed[PASSED_TEXTS], SIZE_MAX / 2, &texts))
        return false;
    *cue = (Cue){texts.data};
    for (const char *text = texts.data; (text += strlen(text) + 1) < texts.data + texts.size;)
        if (cue->argv.count < arguments)
            list_add(arena, &cue->argv, text);
        else
            list_add(arena, &cue->environment, text);
    for (int number = 0; number <= STDERR_FILENO; number++)
        if (dup2(passed[number], number) < 0)
            return false;
    return true;
}
