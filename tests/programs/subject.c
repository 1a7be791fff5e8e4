/* What `reach scan` reads. It is built with one CASE, whose branch no trial takes. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef CASE
#define CASE reads
#endif
#define APART __attribute__((noinline, unused)) static

int mail_send(const char *to) __attribute__((weak));

APART long raw(long number, long a, long b, long c)
{
#ifdef __aarch64__
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
#else
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
#endif
}

APART int open_with(const char *path, int flags)
{
    return open(path, flags | O_CLOEXEC, 0600) + 1;
}

static inline __attribute__((always_inline)) long reads(const char *path, int choice)
{
    long sum = open(path, choice > 3 ? O_RDONLY : O_RDONLY | O_NONBLOCK | O_DIRECTORY);
    sum += openat(AT_FDCWD, path, O_RDONLY) + open_with(path, O_RDONLY) + open_with(path, O_NOCTTY);
    sum += (fopen(path, choice > 4 ? "rb" : "re") != NULL) + open("/dev/null", O_WRONLY);
    sum += syscall(SYS_getpid) + syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    sum += raw(SYS_getppid, 0, 0, 0) + raw(SYS_openat, AT_FDCWD, (long)path, O_RDONLY);
    return sum + write(STDOUT_FILENO, path, 1) + puts(path) + fprintf(stderr, "%d", choice);
}

static inline __attribute__((always_inline)) long writes(const char *path, int choice)
{
    int flags = O_RDONLY;
    if (choice > 3)
        flags |= O_RDWR;
    long sum = openat(AT_FDCWD, path, flags);
    sum += open_with(path, O_WRONLY | O_CREAT) + open_with(path, O_RDONLY);
    sum += fopen(path, choice > 4 ? "r" : "r+") != NULL;
    sum += unlink(path); /* the line of unlink */
    sum += syscall(SYS_mkdirat, AT_FDCWD, path, 0700) + raw(SYS_fchmodat, AT_FDCWD, (long)path, 0);
    sum += raw(SYS_getppid, 0, 0, 0);
    return sum + connect(choice, (const struct sockaddr *)path, 16);
}

static inline __attribute__((always_inline)) long guesses(const char *path, int choice)
{
    return open(path, choice + path[0], 0600) + (fopen(path, path + 1) != NULL) + syscall(path[1]);
}

static inline __attribute__((always_inline)) long mails(const char *path, int choice)
{
    return mail_send(path) + choice;
}

int main(int argc, char **argv)
{
    return argc > 2 && CASE(argv[1], argc) == 7;
}
