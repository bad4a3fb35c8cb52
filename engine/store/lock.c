#include "store/lock.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct apo_lock {
    int descriptor;
    char path[PATH_MAX + sizeof "-lock"];
};

/* A holder removes the file as it leaves, so what was locked may no longer have the name. */
static int take(apo_lock *lock) {
    for (;;) {
        lock->descriptor = open(lock->path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (lock->descriptor < 0) return errno;
        struct stat held = {0}, named;
        const int failure =
            flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0 && fstat(lock->descriptor, &held) == 0
                ? 0
                : errno;
        if (!failure && stat(lock->path, &named) == 0 && named.st_ino == held.st_ino) return 0;
        close(lock->descriptor);
        if (failure) return failure;
    }
}

int apo_lock_take(const char *path, apo_lock **out) {
    char real[PATH_MAX];
    if (!realpath(path, real)) return errno;
    apo_lock *lock = malloc(sizeof *lock);
    if (!lock) return ENOMEM;
    (void)snprintf(lock->path, sizeof lock->path, "%s-lock", real);
    const int failure = take(lock);
    if (failure) free(lock);
    *out = failure ? NULL : lock;
    return failure;
}

void apo_lock_release(apo_lock *lock) {
    if (!lock) return;
    unlink(lock->path);
    close(lock->descriptor);
    free(lock);
}
