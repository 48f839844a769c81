#include "unit.h"

#include "store/hub_name.h"
#include "store/readahead.h"
#include "store/store.h"
#include "store/url.h"

#define FILE_BYTES (12 * MIB)

static void any_order_of_reads_gives_the_files_bytes_and_fetches_none_twice(void **state) {
    uint64_t seed = 1;
    char *file = NEW_ARRAY(*state, char, FILE_BYTES), *got = NEW_ARRAY(*state, char, 64 * KIB);
    for (size_t i = 0; i < FILE_BYTES; i += 61)
        file[i] = (char)random_next(&seed);
    for (int round = 0; round < 10; round++) {
        arena *a = arena_child(*state);
        readahead *kept = readahead_create(a);
        char *fetched = NEW_ARRAY(a, char, FILE_BYTES);
        for (size_t turn = 0, offset = 0, size; turn < 300; turn++, offset += size) {
            size = 1 + random_below(&seed, 64 * KIB);
            if (offset + size > FILE_BYTES || random_below(&seed, 9) == 0)
                offset = random_below(&seed, FILE_BYTES - size);
            uint64_t limit = random_below(&seed, 3) == 0 ? offset + size : FILE_BYTES;
            for (size_t done; (done = readahead_copy(kept, file, offset, size, got)) < size;) {
                str name = round % 2 ? STR("m.gguf") : STR("m.bin");
                extent plan = readahead_plan(
                    kept, &(shortage){file, name, FILE_BYTES, offset + done, size - done, limit});
                assert_true(plan.start <= offset + done && offset + done < plan.end && plan.end <= limit);
                assert_null(memchr(fetched + plan.start, 1, plan.end - plan.start));
                memset(fetched + plan.start, 1, plan.end - plan.start);
                readahead_keep(kept, plan, file + plan.start);
            }
            assert_int_equal(memcmp(got, file + offset, size), 0);
        }
        arena_free(a);
    }
}

static void any_name_survives_a_url_and_stays_in_its_path(void **state) {
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        char bytes[12];
        str name = {bytes, random_below(&seed, sizeof bytes)};
        for (size_t i = 0; i < name.size; i++)
            bytes[i] = (char)random_next(&seed);
        url_parts parts = url_split(str_format(*state, "https://host/%s", url_encode_path(*state, name)));
        assert_true(str_is(parts.host, "host") && parts.query.size == 0);
        assert_true(str_equal(url_decode(*state, str_drop(parts.path, 1)), name));
    }
}

static void no_hub_name_leads_out_of_its_repository(void **state) {
    static const char *const starts[] = {"hf://org", "hf://org/repo", "hf.co/org/repo/tree/", "org/repo@"};
    static const char *const pieces[] = {"/",   "..",  ".",        "@",  "a", "%2F",
                                         "%2e", "%00", "refs/pr/", "--", "?"};
    uint64_t seed = 3, accepted = 0;
    for (int round = 0; round < 20000; round++) {
        const char *source = starts[random_below(&seed, COUNT_OF(starts))];
        for (size_t left = random_below(&seed, 7); left > 0; left--)
            source = str_format(*state, "%s%s", source, pieces[random_below(&seed, COUNT_OF(pieces))]).data;
        hub_name name;
        if (!hub_name_parse(*state, source, "https://endpoint", &name))
            continue;
        accepted++;
        assert_true(name_stays_inside(str_of(name.id)) && !strpbrk(name.id, "%?@") && !strstr(name.id, "--"));
        assert_true(!name.revision || name_stays_inside(str_of(name.revision)));
        assert_true(name.path[0] == '\0' || name_stays_inside(str_of(name.path)));
    }
    assert_true(accepted > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_order_of_reads_gives_the_files_bytes_and_fetches_none_twice),
        TEST(any_name_survives_a_url_and_stays_in_its_path),
        TEST(no_hub_name_leads_out_of_its_repository),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
