#include "plugin/code.h"

#include "base/file.h"
#include "machine/elf.h"
#include "plugin/memory.h"
#include "plugin/qemu.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct page {
    uint64_t serial; /* Of the region that it was last seen in. */
    uint8_t bytes[QEMU_PAGE];
    bool known[QEMU_PAGE];
};

struct search {
    struct aux_code_map *map;
    uint64_t address;
    struct aux_code_region found;
};

void aux_code_forget(struct aux_code_map *map, uint64_t start, uint64_t end)
{
    for (size_t i = map->regions.count; i-- > 0;) {
        struct aux_code_region *region = &map->regions.items[i];
        if (region->end <= start || region->start >= end)
            continue;
        struct aux_code_region above = *region;
        above.offset += end - above.start;
        above.start = end;
        region->end = start;
        if (region->start >= start)
            *region = map->regions.items[--map->regions.count];
        /* Without memory, the part above is only looked up again. */
        if (above.start < above.end && AUX_RESERVE(&map->regions, 1))
            map->regions.items[map->regions.count++] = above;
    }
}

/* The path of a deleted file, or of one from memfd_create(), names nothing. */
static bool is_file(const char *path)
{
    struct stat status;
    return path[0] == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* By now the path may name a FIFO or a device. -1 unless it is a regular file. */
static int open_file_of(const struct aux_code_region *region)
{
    return region->path && is_file(region->path)
               ? open(region->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
               : -1;
}

/* Differs once the path names another file, or the file has been written to. */
static uint64_t version_of(int file)
{
    struct stat status = {0};
    fstat(file, &status);
    const uint64_t facts[] = {status.st_ino, (uint64_t)status.st_size,
                              (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec};
    return aux_hash_bytes(facts, sizeof facts);
}

/* By the time that the recorder looks, the path may name another build. */
static void identify(struct aux_code_region *region)
{
    const int file = open_file_of(region);
    if (file < 0)
        return;
    region->version = version_of(file);
    struct aux_bytes bytes = {0};
    aux_error_destroy(aux_file_map_descriptor(file, region->path, &bytes));
    close(file);
    struct aux_elf elf;
    if (aux_elf_init(&elf, bytes)) {
        region->id = aux_elf_build_id(&elf);
        aux_elf_deinit(&elf);
    }
    aux_file_unmap(bytes);
}

static bool take_mapping(void *self, const struct aux_host_mapping *mapping)
{
    struct search *search = self;
    if (search->address < mapping->start || search->address >= mapping->end)
        return false;
    /* What is shared may change, so the file will be no guide later. */
    if (mapping->access[3] == 'p' && is_file(mapping->path))
        search->found.path = aux_arena_strdup(&search->map->arena, mapping->path);
    search->found.start = mapping->start;
    search->found.end = mapping->end;
    search->found.offset = mapping->offset;
    return true;
}

/* A new region stops short of the known ones, so that its record does not cover their code. */
static void clip(struct aux_code_region *region, const struct aux_code_map *map, uint64_t address)
{
    AUX_EACH (known, &map->regions) {
        if (known->start > address) {
            region->end = AUX_MIN(region->end, known->start);
        } else if (known->end > region->start) {
            region->offset += known->end - region->start;
            region->start = known->end;
        }
    }
}

/* NULL when memory runs out. */
static struct aux_code_region *region_at(struct aux_code_map *map, uint64_t address)
{
    AUX_EACH (region, &map->regions)
        if (address >= region->start && address < region->end)
            return region;
    const uint64_t page = address - address % QEMU_PAGE;
    struct search search = {
        map, address, {.start = page, .end = page + QEMU_PAGE, .serial = ++map->serial}};
    aux_host_mappings(take_mapping, &search);
    identify(&search.found);
    clip(&search.found, map, address);
    return AUX_PUSH(&map->regions, search.found) ? &AUX_LAST(&map->regions) : NULL;
}

uint16_t aux_code_places(struct aux_code_map *map, const struct aux_journals *shared,
                         uint64_t address)
{
    const struct aux_code_region *region = shared->rule_count ? region_at(map, address) : NULL;
    unsigned ruled = 0;
    unsigned matched = 0;
    for (uint32_t i = 0; i < shared->rule_count; i++) {
        const struct aux_place_rule *rule = &shared->rules[i];
        ruled |= rule->place;
        if (region && region->path &&
            address - region->start + region->offset - rule->offset < rule->size &&
            strcmp(region->path, rule->path) == 0)
            matched |= rule->place;
    }
    return (uint16_t)(matched ^ (ruled & AUX_PLACE_OUTSIDE));
}

/* A file that has changed is no guide to the one that a decoder will read. */
static void load_page(struct page *page, const struct aux_code_region *region, uint64_t address)
{
    ssize_t size = 0;
    const int file = open_file_of(region);
    if (file >= 0 && version_of(file) == region->version)
        size =
            pread(file, page->bytes, QEMU_PAGE, (off_t)(address - region->start + region->offset));
    if (file >= 0)
        close(file);
    memset(page->known, false, sizeof page->known);
    memset(page->known, true, size < 0 ? 0 : (size_t)size);
    page->serial = region->serial;
}

static struct page *page_at(struct aux_code_map *map, const struct aux_code_region *region,
                            uint64_t address)
{
    const uint64_t number = address / QEMU_PAGE;
    struct page *page = aux_table_get(&map->pages, number);
    if (!page) {
        page = aux_arena_alloc(&map->arena, sizeof *page);
        if (!page || !aux_table_put(&map->pages, number, page))
            return NULL;
    }
    if (page->serial != region->serial)
        load_page(page, region, number * QEMU_PAGE);
    return page;
}

static bool announce_region(struct aux_code_region *region, struct aux_log *log)
{
    if (region->logged || !region->path)
        return false;
    struct aux_journal_body body = {
        .values = {region->start, region->end - region->start, region->offset}};
    memcpy(body.data, &region->id, sizeof region->id);
    char *path = body.data + sizeof region->id;
    snprintf(path, sizeof body.data - sizeof region->id, "%s", region->path);
    aux_log_event(log, AUX_JOURNAL_MAP, &body,
                  sizeof body.values + sizeof region->id + strlen(path) + 1);
    /* The recorder copies the file before the program can go on to replace it. */
    if (region->id.size)
        aux_log_await_reader(log);
    region->logged = true;
    return true;
}

/* Notes the bytes, which lie within the page, and says whether they differ from what was known. */
static bool update_page(struct page *page, size_t offset, const uint8_t *code, size_t size)
{
    if (!memchr(page->known + offset, false, size) && !memcmp(page->bytes + offset, code, size))
        return false;
    memcpy(page->bytes + offset, code, size);
    memset(page->known + offset, true, size);
    return true;
}

bool aux_code_announce(struct aux_code_map *map, struct aux_log *log, uint64_t address,
                       const uint8_t *code, size_t size)
{
    bool mapped = false;
    bool differs = false;
    for (size_t done = 0, part; done < size; done += part) {
        const uint64_t at = address + done;
        part = AUX_MIN(size - done, QEMU_PAGE - at % QEMU_PAGE);
        struct aux_code_region *region = region_at(map, at);
        struct page *page = region ? page_at(map, region, at) : NULL;
        mapped |= region && announce_region(region, log);
        differs |= !page || update_page(page, at % QEMU_PAGE, code + done, part);
    }
    if (differs) {
        struct aux_journal_body body = {.values = {address}};
        memcpy(body.data, code, size);
        aux_log_event(log, AUX_JOURNAL_CODE, &body, sizeof body.values + size);
    }
    return mapped || differs;
}
