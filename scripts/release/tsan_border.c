/* Makes ThreadSanitizer usable with an interpreter that was built without it. check_threads.sh preloads this.
 *
 * The sanitizer cannot see the locks, reference counts and allocator of such an interpreter, so it would report every
 * object that passes between threads. Here each crossing of the border between the extensions and other code counts
 * as synchronisation with all threads. That leaves the true races: between two stretches of our own code that
 * overlap in time. To make them overlap, threads pause at random inside a stretch.
 *
 * It cannot see a race between our code and the interpreter's, such as the use of an item that a list has let go.
 * The pauses and CPython's debug allocator turn those into crashes.
 *
 * For x86-64, and extensions that GCC compiled with `-fno-plt -mindirect-branch=thunk-extern`: every call that may
 * leave the extension then goes through one of the thunks at the end.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

enum { PAUSE_ONE_IN = 64, PAUSE_NANOSECONDS = 20000, MOST_CALLS_OUT = 1024 };

void __tsan_acquire(void *), __tsan_release(void *);

HIDDEN void *runtime_start, *runtime_end; /* calls into the sanitizer are not crossings */
static void (*real_entry)(void *), (*real_exit)(void);
static char border;

static __thread __attribute__((tls_model("initial-exec"))) struct {
    unsigned depth; /* of our functions since the last crossing */
    unsigned seed, count;
    struct {
        void *return_address;
        unsigned depth;
    } calls_out[MOST_CALLS_OUT];
} thread;

__attribute__((constructor)) static void find_runtime(void) {
    struct dl_find_object runtime;
    real_entry = dlsym(RTLD_NEXT, "__tsan_func_entry");
    real_exit = dlsym(RTLD_NEXT, "__tsan_func_exit");
    if (_dl_find_object(real_entry, &runtime) != 0) abort();
    runtime_start = runtime.dlfo_map_start;
    runtime_end = runtime.dlfo_map_end;
}

static void begin_stretch(void) {
    __tsan_acquire(&border);
    if (thread.seed == 0) thread.seed = gettid();
    if (rand_r(&thread.seed) % PAUSE_ONE_IN == 0) {
        int error = errno;
        syscall(SYS_nanosleep, &(struct timespec){0, PAUSE_NANOSECONDS}, NULL);
        errno = error;
    }
}

static void end_stretch(void) { __tsan_release(&border); }

void __tsan_func_entry(void *caller) {
    real_entry(caller);
    if (thread.depth++ == 0) begin_stretch();
}

void __tsan_func_exit(void) {
    if (--thread.depth == 0) end_stretch();
    real_exit();
}

HIDDEN void call_out(void **return_address) {
    if (thread.count == MOST_CALLS_OUT) abort();
    thread.calls_out[thread.count].return_address = *return_address;
    thread.calls_out[thread.count++].depth = thread.depth;
    thread.depth = 0;
    end_stretch();
}

HIDDEN void come_back(void **return_address) {
    *return_address = thread.calls_out[--thread.count].return_address;
    thread.depth = thread.calls_out[thread.count].depth;
    begin_stretch();
}

/* The callee must find its arguments where the caller put them, so the return address waits in `calls_out`. */
__asm__(
    ".macro keeping_registers function\n"
    "    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11\n push %\\register\n .endr\n"
    "    sub $128, %rsp\n"
    "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups %xmm\\n, 16 * \\n(%rsp)\n .endr\n"
    "    lea 200(%rsp), %rdi\n"
    "    call \\function\n"
    "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups 16 * \\n(%rsp), %xmm\\n\n .endr\n"
    "    add $128, %rsp\n"
    "    .irp register, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax\n pop %\\register\n .endr\n"
    ".endm\n"
    ".pushsection .text\n"
    ".irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
    ".globl __x86_indirect_thunk_\\register\n"
    ".type __x86_indirect_thunk_\\register, @function\n"
    "__x86_indirect_thunk_\\register:\n"
    "    mov %\\register, %r11\n"
    "    jmp 1f\n"
    ".endr\n"
    "1:  cmp runtime_start(%rip), %r11\n"
    "    jb 2f\n"
    "    cmp runtime_end(%rip), %r11\n"
    "    jb 3f\n"
    "2:  cmp __tsan_func_entry@GOTPCREL(%rip), %r11\n"
    "    je 3f\n"
    "    cmp __tsan_func_exit@GOTPCREL(%rip), %r11\n"
    "    je 3f\n"
    "    keeping_registers call_out\n"
    "    add $8, %rsp\n"
    "    call *%r11\n"
    "    sub $8, %rsp\n"
    "    keeping_registers come_back\n"
    "    ret\n"
    "3:  jmp *%r11\n"
    ".popsection\n");
