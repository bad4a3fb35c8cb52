/* To preload: flock as an NFS client carries it out, by a lock on all of the file's bytes. That
 * needs a descriptor that is open for writing (flock(2), "NFS details"). */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <sys/file.h>

int flock(int descriptor, int operation) { // NOLINT(readability-inconsistent-declaration-*)
    struct flock whole = {.l_type = F_UNLCK};
    if (operation & LOCK_SH) whole.l_type = F_RDLCK;
    if (operation & LOCK_EX) whole.l_type = F_WRLCK;
    return fcntl(descriptor, operation & LOCK_NB ? F_OFD_SETLK : F_OFD_SETLKW, &whole);
}
