/* Checks kernels against a naive codec and against the portable kernel, in memory fenced by guard pages.
 *
 *   harness list          prints the default kernel, then the usable ones
 *   harness choice        checks the choice of kernel for made-up x86 CPUs
 *   harness KERNEL...     checks those kernels */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef MODEL_AVX512
#include "avx512_model.h"
#endif
#include "simd/kernel.c"

enum { FORMS = 6, SHAPES = 10, MAX_COUNT = 5000, CAPACITY = 1 << 16, FLUSH_RIGHT = 64, CANARY = 0xa5, MARGIN = 64 };
static const size_t WIDTHS[FORMS] = {4, 4, 4, 8, 8, 1};

static struct {
    const fp_kernel *kernel;
    const char *stage;
    fp_form form;
    int shape, place;
    size_t count;
    long runs;
} now;

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static void fail(const char *condition, int line) {
    printf("line %d: %s\n", line, condition);
    if (now.kernel)
        printf("%s, %s: form %d, shape %d, count %zu, place %d\n", now.kernel->name, now.stage, (int)now.form,
               now.shape, now.count, now.place);
    exit(1);
}

static uint64_t random64(void) {
    static uint64_t state = 2024;
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

static unsigned random_below(unsigned limit) { return (unsigned)((random64() >> 32) % limit); }

/* The naive codec: the encoding guide, word for word, sharing nothing with the kernels. */

static uint64_t naive_number(const uint8_t *values, size_t index, fp_form form) {
    int64_t wide;
    int32_t narrow;
    if (form == FP_FORM_BOOL) return values[index] ? 1 : 0;
    if (WIDTHS[form] == 8) memcpy(&wide, values + 8 * index, 8);
    else memcpy(&narrow, values + 4 * index, 4), wide = narrow;
    if (form == FP_FORM_UINT32) return (uint64_t)wide % 0x100000000u;
    if (form == FP_FORM_INT32 || form == FP_FORM_INT64) return (uint64_t)wide;
    return wide >= 0 ? 2 * (uint64_t)wide : 2 * (uint64_t)(-(wide + 1)) + 1;
}

static void naive_store(uint8_t *values, size_t index, uint64_t number, fp_form form) {
    if (WIDTHS[form] == 4) number %= 0x100000000u;
    if (form == FP_FORM_SINT32 || form == FP_FORM_SINT64) number = number % 2 ? ~(number / 2) : number / 2;
    if (form == FP_FORM_BOOL) number = number ? 1 : 0;
    memcpy(values + index * WIDTHS[form], &number, WIDTHS[form]);
}

static size_t naive_encode(const uint8_t *values, size_t count, uint8_t *wire, fp_form form) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t number = naive_number(values, i, form);
        do {
            wire[size++] = (uint8_t)(number % 128 + (number >= 128 ? 128 : 0));
            number /= 128;
        } while (number);
    }
    return size;
}

static ptrdiff_t naive_decode(const uint8_t *wire, size_t size, uint8_t *values, fp_form form) {
    size_t count = 0;
    uint64_t number = 0;
    int length = 0;
    for (size_t i = 0; i < size; i++) {
        if (length == 10) return -1;
        number += (uint64_t)(wire[i] % 128) << (7 * length++);
        if (wire[i] >= 128) continue;
        naive_store(values, count++, number, form);
        number = 0, length = 0;
    }
    return length ? -1 : (ptrdiff_t)count;
}

/* Fenced memory. A place is an offset from the left guard page, or FLUSH_RIGHT. */

static uint8_t *source_arena, *target_arena;

static uint8_t *fenced(void) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *memory = mmap(NULL, CAPACITY + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory + page, CAPACITY, PROT_READ | PROT_WRITE) == 0);
    return memory + page;
}

static uint8_t *place_in(uint8_t *arena, size_t size, int place) {
    return place == FLUSH_RIGHT ? arena + CAPACITY - size : arena + place;
}

static const uint8_t *source_of(const uint8_t *bytes, size_t size) {
    return memcpy(place_in(source_arena, size, now.place), bytes, size);
}

/* Its alignment differs from the source's, except against the guard pages. */
static uint8_t *target_of(size_t size) {
    uint8_t *target = place_in(target_arena, size, now.place == FLUSH_RIGHT ? FLUSH_RIGHT : now.place * 29 % 64);
    if (now.place == FLUSH_RIGHT) memset(target - MARGIN, CANARY, size + MARGIN);
    else memset(target_arena, CANARY, (size_t)(target - target_arena) + size + MARGIN);
    return target;
}

static void check_target(const uint8_t *target, const uint8_t *expected, size_t size) {
    static uint8_t canaries[MARGIN];
    size_t before = now.place == FLUSH_RIGHT ? MARGIN : (size_t)(target - target_arena);
    if (!canaries[0]) memset(canaries, CANARY, MARGIN);
    CHECK(expected == NULL || memcmp(target, expected, size) == 0);
    CHECK(memcmp(target - before, canaries, before) == 0);
    CHECK(now.place == FLUSH_RIGHT || memcmp(target + size, canaries, MARGIN) == 0);
    now.runs++;
}

static void check_decode(const fp_kernel *kernel, const uint8_t *wire, size_t size, const uint8_t *expected,
                         ptrdiff_t count) {
    const uint8_t *source = source_of(wire, size);
    CHECK(kernel->count(source, size) == count);
    CHECK(count < 0 || kernel->recount(source, size) == (size_t)count);
    if (count < 0) return;
    uint8_t *target = target_of((size_t)count * WIDTHS[now.form]);
    kernel->decode(source, size, target, (size_t)count, now.form);
    check_target(target, expected, (size_t)count * WIDTHS[now.form]);
}

static void check_encode(const fp_kernel *kernel, const uint8_t *values, const uint8_t *expected, size_t size) {
    const uint8_t *source = source_of(values, now.count * WIDTHS[now.form]);
    CHECK(kernel->measure(source, now.count, now.form) == size);
    uint8_t *target = target_of(size);
    kernel->encode(source, now.count, target, size, now.form);
    check_target(target, expected, size);
}

/* Data. Each shape leads the kernels down another path, or from one to another. */

static unsigned random_bits(size_t index) {
    switch (now.shape) {
    case 0: return 7;
    case 1: return random_below(100) ? 7 : 14;
    case 2: return 1 + random_below(17);
    case 3: return 1 + random_below(28);
    case 4: return 28;
    case 5: return 1 + random_below(64);
    case 6: return 64;
    case 7: return random_below(40) ? 1 + random_below(14) : 29 + random_below(36);
    case 8: return index / 70 % 3 == 0 ? 7 : index / 70 % 3 == 1 ? 1 + random_below(64) : 20;
    default: return 1 + random_below(35);
    }
}

/* Half of them lie on an edge: all ones, or a power of two. */
static uint64_t random_number(size_t index) {
    uint64_t ones = UINT64_MAX >> (64 - random_bits(index));
    unsigned kind = random_below(4);
    return kind == 0 ? ones : kind == 1 ? ones / 2 + 1 : random64() & ones;
}

static uint8_t values[MAX_COUNT * 8], wire[MAX_COUNT * 10 + 16], decoded[sizeof wire * 8];

static size_t make_values(void) {
    for (size_t i = 0; i < now.count; i++) {
        if (now.form == FP_FORM_BOOL) values[i] = random_below(2) ? (uint8_t)random_number(i) : 0;
        else naive_store(values, i, random_number(i), now.form);
    }
    return naive_encode(values, now.count, wire, now.form);
}

/* Varints that no encoder writes: padded with zeros, too wide for the form, with bits past the 64th. */
static size_t make_odd_wire(void) {
    size_t size = 0;
    for (size_t i = 0; i < now.count; i++) {
        unsigned length = (random_bits(i) + 6) / 7, zeros_from = random_below(3) ? length : random_below(length);
        for (unsigned k = 0; k < length; k++)
            wire[size++] = (uint8_t)((k < zeros_from ? random_below(128) : 0) + (k + 1 < length ? 128 : 0));
    }
    return size;
}

#define AGAINST_EACH_GUARD for (now.place = 0; now.place <= FLUSH_RIGHT; now.place += FLUSH_RIGHT)

static void check_case(void) {
    now.stage = "round trip";
    size_t size = make_values();
    ptrdiff_t count = naive_decode(wire, size, decoded, now.form);
    CHECK(count == (ptrdiff_t)now.count);
    /* Between them, the shapes cover every alignment at each length. */
    for (now.place = 0; now.place <= FLUSH_RIGHT; now.place++) {
        if (now.place % FLUSH_RIGHT && (now.place + now.count) % SHAPES != (size_t)now.shape) continue;
        check_encode(now.kernel, values, wire, size);
        check_decode(now.kernel, wire, size, decoded, count);
    }

    now.stage = "the portable kernel agrees";
    now.place = FLUSH_RIGHT;
    check_encode(&portable_kernel, values, wire, size);
    check_decode(&portable_kernel, wire, size, decoded, count);

    now.stage = "data that changed after it was measured or counted";
    AGAINST_EACH_GUARD {
        size_t stale = random_below(2) ? random_below((unsigned)size + 20) : now.count;
        uint8_t *target = target_of(stale);
        now.kernel->encode(source_of(values, now.count * WIDTHS[now.form]), now.count, target, stale, now.form);
        check_target(target, NULL, stale);
        for (size_t i = random_below((unsigned)size + 1), n = random_below(200); i < size && n--; i++) wire[i] |= 128;
        stale = random_below((unsigned)now.count + 20);
        target = target_of(stale * WIDTHS[now.form]);
        now.kernel->decode(source_of(wire, size), size, target, stale, now.form);
        check_target(target, NULL, stale * WIDTHS[now.form]);
    }

    now.stage = "odd varints";
    size = make_odd_wire();
    count = naive_decode(wire, size, decoded, now.form);
    AGAINST_EACH_GUARD check_decode(now.kernel, wire, size, decoded, count);

    now.stage = "one byte damaged";
    if (size) wire[random_below(4) ? random_below((unsigned)size) : size - 1] ^= 128;
    count = naive_decode(wire, size, decoded, now.form);
    AGAINST_EACH_GUARD check_decode(now.kernel, wire, size, decoded, count);
}

/* Nine continued bytes in a row are valid and ten are not, wherever they lie. */
static void check_long_varints(void) {
    now.stage = "a long varint";
    for (now.count = 1; now.count <= 300; now.count++) {
        const size_t size = now.count;
        AGAINST_EACH_GUARD for (size_t length = 1; length <= 11; length += length == 1 ? 8 : 1) {
            uint8_t *source = place_in(source_arena, size, now.place);
            for (size_t at = 0; at + length <= size; at++) {
                memset(source, 1, size);
                memset(source + at, 0x80, length);
                int valid = length < 10 && at + length < size;
                CHECK(now.kernel->count(source, size) == (valid ? (ptrdiff_t)(size - length) : -1));
            }
        }
    }
}

/* Blocks of masks are searched for a varint that is too long, so try one at each place round their seams. */
static void check_long_runs(void) {
    now.stage = "a long varint in a long run";
    now.count = 8300, now.place = FLUSH_RIGHT;
    uint8_t *source = place_in(source_arena, now.count, now.place);
    memset(source, 1, now.count);
    for (size_t at = 0; at + 10 < now.count; at += at % 4096 < 600 || at % 4096 > 4000 ? 1 : 37) {
        memset(source + at, 0x80, 9);
        CHECK(now.kernel->count(source, now.count) == (ptrdiff_t)now.count - 9);
        source[at + 9] = 0x80;
        CHECK(now.kernel->count(source, now.count) == -1);
        memset(source + at, 1, 10);
    }
}

/* Text. The naive decoder goes by code points, as RFC 3629 does, where the kernels go by ranges of bytes. */

static uint32_t code_points[MAX_COUNT * 4];

static size_t naive_text(const uint8_t *text, size_t size, size_t *count) {
    static const uint32_t LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t at = 0;
    for (*count = 0; at < size; ++*count) {
        size_t ones = 0;
        while (text[at] & (0x80 >> ones)) ones++;
        const size_t length = ones ? ones : 1;
        if (ones == 1 || ones > 4 || size - at < length) break;
        uint32_t code = text[at] & (0x7f >> ones);
        for (size_t i = 1; i < length; i++) {
            if (text[at + i] >> 6 != 2) return at;
            code = code * 64 + text[at + i] % 64;
        }
        if (code < LEAST[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) break;
        code_points[*count] = code, at += length;
    }
    return at;
}

static size_t make_text(void) {
    static const uint32_t LIMITS[] = {0x80, 0x100, 0x800, 0x10000, 0x110000};
    size_t size = 0;
    for (size_t i = 0; i < now.count; i++) {
        /* The shapes differ in their widest character, and then in how much is ASCII. */
        const int is_ascii = now.shape >= 5 && random_below(100) > 0;
        const uint32_t limit = LIMITS[is_ascii ? 0 : random_below((unsigned)now.shape % 5 + 1)];
        uint32_t code = random_below(8) ? random_below(limit) : limit - 1;
        if (code >= 0xd800 && code <= 0xdfff) code = code % 2 ? 0xd7ff : 0xe000;
        const int tails = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        wire[size++] = (uint8_t)((tails ? 0xff80 >> tails : 0) | code >> 6 * tails);
        for (int k = tails - 1; k >= 0; k--) wire[size++] = (uint8_t)(0x80 | (code >> 6 * k & 63));
    }
    return size;
}

static void check_text(size_t size) {
    const fp_text_loops *loops = now.kernel->text;
    const uint8_t *source = source_of(wire, size);
    size_t count, valid = naive_text(wire, size, &count);
    uint8_t largest = 0, found;
    CHECK(loops->valid_prefix(source, size) == valid);
    if (valid < size || size == 0 || !loops->count) return;
    for (size_t i = 0; i < size; i++) largest = wire[i] > largest ? wire[i] : largest;
    CHECK(loops->count(source, size, &found) == count && found == largest);
    for (size_t width = largest < 0xc4 ? 1 : largest < 0xf0 ? 2 : 4; width <= 4; width *= 2) {
        for (size_t i = 0; i < count; i++) memcpy(decoded + i * width, &code_points[i], width);
        uint8_t *target = target_of(count * width);
        loops->decode(source, size, target, count, width);
        check_target(target, decoded, count * width);

        const uint8_t *chars = source_of(decoded, count * width);
        CHECK(loops->measure(chars, count, width) == (ptrdiff_t)size);
        loops->encode(chars, count, width, target = target_of(size), size);
        check_target(target, wire, size);
        const uint32_t surrogate = 0xd800 + random_below(0x800);
        memcpy(decoded + random_below((unsigned)count) * width, &surrogate, width);
        CHECK(width == 1 || loops->measure(source_of(decoded, count * width), count, width) == -1);
        source = source_of(wire, size);
    }
}

static void check_texts(void) {
    now.stage = "text";
    for (now.shape = 0; now.shape < SHAPES; now.shape++)
        for (now.count = 0; now.count <= MAX_COUNT; now.count += now.count < 300 ? 1 : 1501)
            AGAINST_EACH_GUARD {
                size_t size = make_text();
                check_text(size);
                if (size) check_text(size - 1), wire[random_below((unsigned)size)] = (uint8_t)random64();
                check_text(size);
            }

    now.stage = "every pair of bytes, then up to two tails";
    now.count = 100, now.place = FLUSH_RIGHT;
    static const size_t PLACES[] = {0, 1, 2, 33, 34, 62, 63, 96, 97, 98};
    for (unsigned pair = 0x8000; pair <= 0xffff; pair++)
        for (size_t tails = 0; tails <= 2; tails++)
            for (size_t k = pair % 2; k < sizeof PLACES / sizeof *PLACES; k += 2) {
                size_t count;
                memset(wire, 'a', now.count);
                wire[PLACES[k]] = (uint8_t)(pair >> 8), wire[PLACES[k] + 1] = (uint8_t)pair;
                memset(wire + PLACES[k] + 2, 0x80, tails);
                const size_t valid = naive_text(wire, now.count, &count);
                CHECK(now.kernel->text->valid_prefix(source_of(wire, now.count), now.count) == valid);
            }
}

static void check_kernel(const fp_kernel *kernel) {
    CHECK(kernel != NULL);
    now.kernel = kernel, now.runs = 0;
    for (int form = 0; form < FORMS; form++) {
        now.form = (fp_form)form;
        for (now.shape = 0; now.shape < SHAPES; now.shape++)
            for (now.count = 0; now.count <= MAX_COUNT; now.count += now.count < 300 ? 1 : 1501) check_case();
    }
    check_long_varints();
    check_long_runs();
    check_texts();
    printf("%s passed %ld runs\n", kernel->name, now.runs);
}

#ifdef FP_X86
/* Registers typical of each kind of CPU. */
static void check_choice(void) {
    const uint32_t intel = 0x756e6547, amd = 0x68747541, hygon = 0x6f677948;
    const fp_x86 ivy_bridge = {intel, 0x000306a9, 0x7fbae3ff, 0x00000281, 0, 0x01, 0x07};
    const fp_x86 haswell = {intel, 0x000306c3, 0x7ffafbff, 0x000027ab, 0, 0x21, 0x07};
    const fp_x86 skylake_x = {intel, 0x00050654, 0x7ffefbff, 0xd39ffffb, 0x00000008, 0x121, 0x2ff};
    const fp_x86 ice_lake = {intel, 0x000706e5, 0x7ffafbbf, 0xf2bf27ef, 0x40405f4e, 0x121, 0x2e7};
    fp_x86 cpu = haswell;
    CHECK(!fp_runs_avx2(&ivy_bridge));
    CHECK(fp_runs_avx2(&haswell) && !fp_has_slow_pext(&haswell) && !fp_runs_avx512(&haswell));
    CHECK(fp_runs_avx2(&skylake_x) && !fp_runs_avx512(&skylake_x));
    CHECK(fp_runs_avx512(&ice_lake));

    cpu.vendor = amd, cpu.signature = 0x00830f10; /* Zen 2 */
    CHECK(fp_has_slow_pext(&cpu));
    cpu.signature = 0x00a00f11; /* Zen 3 */
    CHECK(!fp_has_slow_pext(&cpu));
    cpu.signature = 0x00b40f40; /* Zen 5 */
    CHECK(!fp_has_slow_pext(&cpu));
    cpu.vendor = hygon, cpu.signature = 0x00900f01;
    CHECK(fp_has_slow_pext(&cpu));

    /* A system that does not save the wide registers. */
    cpu = ice_lake, cpu.saved_state = 0x07;
    CHECK(fp_runs_avx2(&cpu) && !fp_runs_avx512(&cpu));
    cpu.saved_state = 0x03;
    CHECK(!fp_runs_avx2(&cpu) && !fp_runs_avx512(&cpu));
    puts("choice passed");
}
#endif

int main(int argc, char **argv) {
    source_arena = fenced(), target_arena = fenced();
    CHECK(fp_find_kernel("no such kernel") == NULL && fp_usable_kernel(-1) == NULL);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "list") == 0) {
            puts(fp_find_kernel(NULL)->name);
            for (int k = 0; fp_usable_kernel(k); k++) puts(fp_usable_kernel(k)->name);
#ifdef FP_X86
        } else if (strcmp(argv[i], "choice") == 0) {
            check_choice();
#endif
#ifdef MODEL_AVX512
        } else if (strcmp(argv[i], "avx512") == 0) {
            check_kernel(&avx512_kernel);
#endif
        } else {
            check_kernel(fp_find_kernel(argv[i]));
        }
    }
    return 0;
}
