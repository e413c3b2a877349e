/* Reading at an offset, which shares no position with other threads or forked processes. */
#ifndef FP_PREAD_H
#define FP_PREAD_H

#include <stdint.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <io.h>
#include <windows.h>
#define fp_close _close

static int64_t fp_pread(int descriptor, char *room, uint32_t size, uint64_t offset) {
    OVERLAPPED place = {0};
    DWORD count;
    place.Offset = (DWORD)offset;
    place.OffsetHigh = (DWORD)(offset >> 32);
    return ReadFile((HANDLE)_get_osfhandle(descriptor), room, size, &count, &place) ? (int64_t)count : -1;
}
#else
#include <errno.h>
#include <unistd.h>
#define fp_close close

static int64_t fp_pread(int descriptor, char *room, uint32_t size, uint64_t offset) {
    ssize_t count;
    do count = pread(descriptor, room, size, (off_t)offset);
    while (count < 0 && errno == EINTR);
    return count;
}
#endif

#endif
