/* Reading into two places in one system call. It returns the bytes read: a failure is left for a later read to meet. */
#ifndef FP_READV_H
#define FP_READV_H

#include <stdint.h>

#ifdef _WIN32
#include <io.h>

/* Both sizes are below 2 GiB. */
static size_t fp_readv(int descriptor, uint8_t *first, size_t first_size, uint8_t *second, size_t second_size) {
    int count = _read(descriptor, first, (unsigned)first_size);
    if (count < 0) return 0;
    int more = (size_t)count == first_size ? _read(descriptor, second, (unsigned)second_size) : 0;
    return (size_t)count + (size_t)(more < 0 ? 0 : more);
}
#else
#include <sys/uio.h>

static size_t fp_readv(int descriptor, uint8_t *first, size_t first_size, uint8_t *second, size_t second_size) {
    struct iovec places[2] = {{first, first_size}, {second, second_size}};
    ssize_t count = readv(descriptor, places, 2);
    return count < 0 ? 0 : (size_t)count;
}
#endif

#endif
