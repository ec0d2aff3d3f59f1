/*
 * Prints the instruction flow that libipt finds in a bare Intel PT stream: one address a line,
 * "overflow" for an overflow, and "error: ..." for an error, after which it moves to the next PSB.
 *
 *     libipt_flow [-c FAMILY,MODEL,STEPPING] [-f FIRST,LAST]... STREAM FILE@ADDRESS...
 */
#include <err.h>
#include <fcntl.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The value of ADDRn_CFG in IA32_RTIT_CTL for a range that is traced. */
enum {
    ADDR_CFG_FILTER = 1
};

/* Takes the number at `*text`, and the comma after it. */
static uint64_t take_number(char **text)
{
    const uint64_t value = strtoull(*text, text, 0);
    *text += **text == ',';
    return value;
}

static void set_cpu(struct pt_config *config, char *text)
{
    config->cpu.vendor = pcv_intel;
    config->cpu.family = (uint16_t)take_number(&text);
    config->cpu.model = (uint8_t)take_number(&text);
    config->cpu.stepping = (uint8_t)take_number(&text);
    if (pt_cpu_errata(&config->errata, &config->cpu) < 0)
        errx(1, "libipt does not know this CPU");
}

static void add_filter(struct pt_conf_addr_filter *filter, char *text)
{
    const uint64_t first = take_number(&text);
    const uint64_t last = take_number(&text);
    if (!filter->config.ctl.addr0_cfg) {
        filter->config.ctl.addr0_cfg = ADDR_CFG_FILTER;
        filter->addr0_a = first;
        filter->addr0_b = last;
    } else {
        filter->config.ctl.addr1_cfg = ADDR_CFG_FILTER;
        filter->addr1_a = first;
        filter->addr1_b = last;
    }
}

static void map_stream(struct pt_config *config, const char *path)
{
    struct stat info;
    const int fd = open(path, O_RDONLY);
    if (fd < 0 || fstat(fd, &info) < 0)
        err(1, "%s", path);
    config->begin = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (config->begin == MAP_FAILED)
        err(1, "%s", path);
    config->end = config->begin + info.st_size;
    close(fd);
}

static void add_image(struct pt_image *image, char *text)
{
    char *address = strrchr(text, '@');
    if (!address)
        errx(2, "%s: expected FILE@ADDRESS", text);
    *address++ = '\0';
    if (pt_image_add_file(image, text, 0, UINT64_MAX, NULL, take_number(&address)) < 0)
        errx(1, "%s: cannot load it", text);
}

/* Prints the flow from a synchronisation point on, and returns the error that ends it. */
static int print_flow(struct pt_insn_decoder *decoder, int status)
{
    while (status >= 0) {
        if (status & pts_event_pending) {
            struct pt_event event;
            status = pt_insn_event(decoder, &event, sizeof event);
            if (status >= 0 && event.type == ptev_overflow)
                puts("overflow");
        } else {
            struct pt_insn insn;
            status = pt_insn_next(decoder, &insn, sizeof insn);
            if (status >= 0)
                printf("%" PRIx64 "\n", insn.ip);
        }
    }
    return status;
}

int main(int argc, char **argv)
{
    struct pt_config config;
    pt_config_init(&config);
    for (int option; (option = getopt(argc, argv, "c:f:")) != -1;) {
        if (option == 'c')
            set_cpu(&config, optarg);
        else if (option == 'f')
            add_filter(&config.addr_filter, optarg);
        else
            return 2;
    }
    if (optind == argc)
        errx(2, "no stream given");
    map_stream(&config, argv[optind]);

    struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
    if (!decoder)
        errx(1, "cannot create a decoder");
    for (int i = optind + 1; i < argc; i++)
        add_image(pt_insn_get_image(decoder), argv[i]);

    for (;;) {
        const int status = print_flow(decoder, pt_insn_sync_forward(decoder));
        if (status == -pte_eos)
            break;
        printf("error: %s\n", pt_errstr(pt_errcode(status)));
    }
    pt_insn_free_decoder(decoder);
    return 0;
}
