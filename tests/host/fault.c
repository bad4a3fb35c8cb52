/* Preloaded into a process, this fails its FAULT_AT-th write or sync of a file, as a full disk
 * would; with FAULT_KILLS it ends the process there instead. It leaves the file "faulted". */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool strikes(void) {
    static long calls;
    const char *at = getenv("FAULT_AT");
    if (!at || ++calls != strtol(at, NULL, 10)) return false;
    close(open("faulted", O_CREAT | O_WRONLY, 0600));
    if (getenv("FAULT_KILLS")) (void)raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    return strikes() ? -1 : syscall(SYS_pwrite64, file, bytes, count, offset);
}

int fsync(int file) {
    return strikes() ? -1 : (int)syscall(SYS_fsync, file);
}

int fdatasync(int file) {
    return strikes() ? -1 : (int)syscall(SYS_fdatasync, file);
}
