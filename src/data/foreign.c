#include "data/foreign.h"

struct signature {
    size_t offset;
    const char *magic;
    const char *advice;
};

static const struct signature signatures[] = {
    {0, "\x1f\x8b", "it is a gzip archive, so unpack it first with `gzip -d` or `tar xf`"},
    {0, "\x28\xb5\x2f\xfd", "it is a zstd archive, so unpack it first with `zstd -d` or `tar xf`"},
    {0, "\xfd\x37zXZ", "it is an xz archive, so unpack it first with `xz -d` or `tar xf`"},
    {0, "BZh", "it is a bzip2 archive, so unpack it first with `bzip2 -d` or `tar xf`"},
    {0, "PK\x03\x04", "it is a zip archive, so unpack it first with `unzip`"},
    {257, "ustar", "it is a tar archive, so unpack it first with `tar xf`"},
    {0, "\177ELF", "it is an ELF binary, so name the recording of its run instead"},
    {0, "AUXPACK\n", "it is a pack, which cannot be read from a pipe, so give its path with -i"},
};

static const char pt_psb[] = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";

/* An A-sync, and the header of the Trace Info after it. */
static const uint8_t etm_sync[] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01};

static bool matches(const struct signature *signature, struct aux_bytes file)
{
    const size_t size = strlen(signature->magic);
    return file.size >= signature->offset + size &&
           memcmp(file.data + signature->offset, signature->magic, size) == 0;
}

static const char *advise(struct aux_bytes file)
{
    for (size_t i = 0; i < AUX_COUNT(signatures); i++)
        if (matches(&signatures[i], file))
            return signatures[i].advice;
    file.size = AUX_MIN(file.size, AUX_FOREIGN_SEARCH_SIZE);
    if (memmem(file.data, file.size, pt_psb, strlen(pt_psb)))
        return "it seems to be bare Intel PT, so read it with `--raw pt --image FILE@ADDRESS`";
    if (memmem(file.data, file.size, etm_sync, sizeof etm_sync))
        return "it does not start with PERFILE2, so name a file that `perf record` wrote, or read "
               "bare CoreSight trace with `--raw etm --image FILE@ADDRESS`";
    if (aux_is_text(file))
        return "it is text, so name the file that `perf record` wrote instead";
    return "it does not start with PERFILE2, so name a file that `perf record` wrote";
}

struct aux_error *aux_foreign_file_error(const char *name, struct aux_bytes file)
{
    return aux_error_create(AUX_ERROR_INPUT, "%s is not a perf.data file: %s", name, advise(file));
}

bool aux_is_text(struct aux_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        const uint8_t c = bytes.data[i];
        if ((c < ' ' || c > '~') && c != '\n' && c != '\r' && c != '\t')
            return false;
    }
    return bytes.size > 1;
}
