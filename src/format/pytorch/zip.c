#include "format/pytorch/zip.h"

#include "base/checked.h"

#define END_MAGIC "PK\5\6"
#define END64_MAGIC "PK\6\6"
#define LOCATOR_MAGIC "PK\6\7"
#define ENTRY_MAGIC "PK\1\2"

enum { END_BYTES = 22, END64_BYTES = 56, LOCATOR_BYTES = 20, ENTRY_BYTES = 46, LOCAL_BYTES = 30 };
enum { LONGEST_COMMENT = 0xFFFF, EXTRA_ZIP64 = 1, FLAG_ENCRYPTED = 1, TORCH_ALIGNMENT = 64 };

typedef struct {
    uint64_t count, bytes, offset;
} directory_place;

static bool open_range(cursor *c, const store_file *file, uint64_t start, uint64_t size) {
    if (c->state == CURSOR_UNREADABLE || count_add(start, size) > file->size)
        return false;
    store_cursor(c, file, start, start + size);
    return true;
}

/* The next record of `size` bytes; NULL unless it is there and begins with `magic`. */
static const char *take_record(cursor *c, size_t size, const char *magic) {
    str record = cursor_take(c, size);
    return str_starts(record, magic) ? record.data : NULL;
}

static zip_status find_directory(cursor *c, const store_file *file, directory_place *out) {
    size_t size = (size_t)MIN_OF(file->size, LOCATOR_BYTES + END_BYTES + LONGEST_COMMENT);
    str tail = open_range(c, file, file->size - size, size) ? cursor_take(c, size) : (str){0};
    size_t past = tail.size; /* the end record */
    while (past >= END_BYTES && memcmp(tail.data + past - END_BYTES, END_MAGIC, 4) != 0)
        past--;
    if (past < END_BYTES)
        return ZIP_NO_DIRECTORY;

    const char *end = tail.data + past - END_BYTES;
    *out = (directory_place){load_le16(end + 10), load_le32(end + 12), load_le32(end + 16)};
    if (past < END_BYTES + LOCATOR_BYTES || memcmp(end - LOCATOR_BYTES, LOCATOR_MAGIC, 4) != 0)
        return ZIP_OK;
    if (!open_range(c, file, load_le64(end - LOCATOR_BYTES + 8), END64_BYTES) ||
        !(end = take_record(c, END64_BYTES, END64_MAGIC)))
        return ZIP_BROKEN_DIRECTORY;
    *out = (directory_place){load_le64(end + 32), load_le64(end + 40), load_le64(end + 48)};
    return ZIP_OK;
}

/* Each of the three numbers that did not fit 32 bits has its true value in the zip64 extra field. */
static void widen(str extra, uint64_t numbers[3]) {
    while (extra.size >= 4 && load_le16(extra.data) != EXTRA_ZIP64)
        extra = str_drop(extra, 4u + load_le16(extra.data + 2));
    str field = extra.size >= 4 ? str_take(str_drop(extra, 4), load_le16(extra.data + 2)) : (str){0};
    for (size_t i = 0; i < 3 && field.size >= 8; i++) {
        if (numbers[i] == UINT32_MAX) {
            numbers[i] = load_le64(field.data);
            field = str_drop(field, 8);
        }
    }
}

static bool read_entry(arena *a, cursor *c, zip_entry *out) {
    const char *record = take_record(c, ENTRY_BYTES, ENTRY_MAGIC);
    if (!record)
        return false;
    bool is_plain = load_le16(record + 10) == 0 && !(load_le16(record + 8) & FLAG_ENCRYPTED);
    uint64_t numbers[] = {load_le32(record + 24), load_le32(record + 20), load_le32(record + 42)};
    size_t name_bytes = load_le16(record + 28), extra_bytes = load_le16(record + 30),
           comment_bytes = load_le16(record + 32);
    str name = str_copy(a, cursor_take(c, name_bytes));
    widen(cursor_take(c, extra_bytes), numbers);
    cursor_skip(c, comment_bytes);
    *out = (zip_entry){name, .size = numbers[1], .header_offset = numbers[2], .is_plain = is_plain};
    return cursor_ok(c);
}

zip_status zip_read_directory(arena *a, cursor *c, const store_file *file, zip_directory *out) {
    directory_place place;
    *out = (zip_directory){0};
    zip_status status = find_directory(c, file, &place);
    if (status != ZIP_OK)
        return status;
    if (!open_range(c, file, place.offset, place.bytes))
        return ZIP_BROKEN_DIRECTORY;
    for (size_t i = 0; i < place.count; i++) {
        zip_entry entry;
        if (!read_entry(a, c, &entry))
            return ZIP_BROKEN_DIRECTORY;
        entry.end_offset = place.offset;
        if (i > 0)
            out->items[i - 1].end_offset = entry.header_offset;
        PUSH(a, *out, entry);
    }
    return ZIP_OK;
}

/* torch pads each local header with an extra field, so that the bytes start at a multiple of 64, and follows
 * them with a descriptor. If that accounts for all the room that the entry takes, it tells the offset. */
static uint64_t offset_in_torch_layout(const zip_entry *entry) {
    bool large = entry->size >= UINT32_MAX, far = entry->header_offset >= UINT32_MAX;
    size_t zip64_extra = large || far ? 4u + (large ? 16u : 0u) + (far ? 8u : 0u) : 0;
    size_t descriptor = entry->size == 0 ? 0 : large || far ? 24 : 16;
    uint64_t header_end = count_add(entry->header_offset, LOCAL_BYTES + entry->name.size + zip64_extra + 4);
    uint64_t offset = round_up(header_end, TORCH_ALIGNMENT);
    return count_add(count_add(offset, entry->size), descriptor) == entry->end_offset ? offset
                                                                                      : UNKNOWN_COUNT;
}

static uint64_t offset_in_local_header(cursor *c, const store_file *file, const zip_entry *entry) {
    const char *header = open_range(c, file, entry->header_offset, LOCAL_BYTES)
                             ? take_record(c, LOCAL_BYTES, ZIP_MAGIC)
                             : NULL;
    return header ? cursor_offset(c) + load_le16(header + 26) + load_le16(header + 28) : UNKNOWN_COUNT;
}

uint64_t zip_data_offset(cursor *c, const store_file *file, const zip_entry *entry) {
    bool reads_are_slow = file->store->parallel_reads > 0;
    uint64_t offset = reads_are_slow ? offset_in_torch_layout(entry) : UNKNOWN_COUNT;
    if (offset == UNKNOWN_COUNT)
        offset = offset_in_local_header(c, file, entry);
    return count_add(offset, entry->size) <= file->size ? offset : UNKNOWN_COUNT;
}

str zip_enter_first(arena *a, cursor *c, const store_file *file) {
    const char *header = open_range(c, file, 0, file->size) ? take_record(c, LOCAL_BYTES, ZIP_MAGIC) : NULL;
    if (!header)
        return STR("");
    size_t name_bytes = load_le16(header + 26), extra_bytes = load_le16(header + 28);
    str name = str_copy(a, cursor_take(c, name_bytes));
    cursor_skip(c, extra_bytes);
    return name;
}
