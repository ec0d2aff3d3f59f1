/*
 * Usage: ledger ROUNDS [THREADS]
 *
 * The program whose recordings are timed. Each round makes a log of sales, and then parses,
 * indexes, queries, sorts, searches and compresses it, in its own code and in the C library's.
 * Each thread does all the rounds, in step with the others of its crew.
 */
#include <ctype.h>
#include <math.h>
#include <pthread.h>
#include <regex.h>
#include <search.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#ifndef SALES
#define SALES 500
#endif

enum {
    CREW = 100,
    LINE = 128,
    NAME = 24,
    BUCKETS = 127,
    TERMS = 64,
    WINDOW_HASHES = 4096,
};

struct sale {
    char item[NAME];
    long time, count;
    double price;
};

struct total {
    struct total *next, *older;
    char item[NAME];
    double sum;
};

struct term {
    double (*value)(const struct term *term, const struct sale *sale);
    const struct term *left, *right;
    double number;
};

struct parser {
    const char *at;
    struct term terms[TERMS];
    size_t count;
};

static unsigned pick(uint64_t *seed, unsigned limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % limit;
}

static size_t write_log(char *log, uint64_t *seed)
{
    static const char *const syllables[] = {"ka", "lor", "mi", "nest", "o", "pra", "su", "tin"};
    char *at = log;
    for (int i = 0; i < SALES; i++) {
        const time_t time = 1700000000 + pick(seed, 10000000);
        struct tm date;
        at += strftime(at, LINE, "%F %T ", gmtime_r(&time, &date));
        for (unsigned length = 1 + pick(seed, 4); length; length--)
            at = stpcpy(at, syllables[pick(seed, COUNT(syllables))]);
        at += sprintf(at, ",%u,%.2f\n", 1 + pick(seed, 200), pick(seed, 100000) / 100.0);
    }
    return (size_t)(at - log);
}

static void read_log(char *log, struct sale *sales)
{
    for (struct sale *sale = sales; sale < sales + SALES; sale++) {
        struct tm date = {0};
        log = strptime(log, "%F %T ", &date);
        sale->time = timegm(&date);
        const size_t length = strcspn(log, ",");
        snprintf(sale->item, NAME, "%.*s", (int)length, log);
        sale->count = strtol(log + length + 1, &log, 10);
        sale->price = strtod(log + 1, &log);
        log++;
    }
}

static double sum_by_item(const struct sale *sales)
{
    struct total *buckets[BUCKETS] = {0};
    struct total *newest = NULL;
    for (const struct sale *sale = sales; sale < sales + SALES; sale++) {
        uint32_t hash = 2166136261U;
        for (const char *letter = sale->item; *letter; letter++)
            hash = (hash ^ (uint8_t)*letter) * 16777619;
        struct total **bucket = &buckets[hash % BUCKETS];
        struct total *total = *bucket;
        while (total && strcmp(total->item, sale->item) != 0)
            total = total->next;
        if (!total) {
            if (!(total = malloc(sizeof *total)))
                abort();
            *total = (struct total){.next = *bucket, .older = newest};
            memcpy(total->item, sale->item, NAME);
            newest = *bucket = total;
        }
        total->sum += sale->price * (double)sale->count;
    }
    double most = 0;
    for (struct total *older; newest; newest = older) {
        older = newest->older;
        most = fmax(most, newest->sum);
        free(newest);
    }
    return most;
}

#define TERM(name, expression)                                                                     \
    static double name(const struct term *term, const struct sale *sale)                           \
    {                                                                                              \
        (void)term, (void)sale;                                                                    \
        return expression;                                                                         \
    }
#define LEFT term->left->value(term->left, sale)
#define RIGHT term->right->value(term->right, sale)
TERM(number, term->number)
TERM(price, sale->price)
TERM(count, (double)sale->count)
TERM(logarithm, log1p(fabs(LEFT)))
TERM(add, LEFT + RIGHT)
TERM(subtract, LEFT - RIGHT)
TERM(multiply, (LEFT) * (RIGHT))
TERM(remainder_of, fmod(LEFT, RIGHT))
TERM(otherwise, LEFT > 100 ? RIGHT : 0)

static const struct term *parse_sum(struct parser *parser);

/* NOLINTBEGIN(misc-no-recursion): the formulas are few, and are this file's own. */
static const struct term *parse_factor(struct parser *parser)
{
    struct term term = {0};
    const char first = *parser->at;
    if (isdigit((uint8_t)first)) {
        char *end;
        term = (struct term){number, .number = strtod(parser->at, &end)};
        parser->at = end;
    } else if (*parser->at++ == '[') {
        term = (struct term){logarithm, .left = parse_sum(parser)};
        parser->at++;
    } else {
        term.value = first == 'p' ? price : count;
    }
    parser->terms[parser->count] = term;
    return &parser->terms[parser->count++];
}

static const struct term *parse_sum(struct parser *parser)
{
    static const char signs[] = "+-*%?";
    static const struct term operations[] = {{.value = add},
                                             {.value = subtract},
                                             {.value = multiply},
                                             {.value = remainder_of},
                                             {.value = otherwise}};
    const struct term *left = parse_factor(parser);
    for (const char *sign; *parser->at && (sign = strchr(signs, *parser->at));) {
        parser->at++;
        struct term *term = &parser->terms[parser->count++];
        *term = operations[sign - signs];
        term->left = left;
        term->right = parse_factor(parser);
        left = term;
    }
    return left;
}
/* NOLINTEND(misc-no-recursion) */

static double query(const struct sale *sales, const char *formula)
{
    struct parser parser = {.at = formula};
    const struct term *root = parse_sum(&parser);
    double sum = 0;
    for (const struct sale *sale = sales; sale < sales + SALES; sale++)
        sum += root->value(root, sale);
    return sum;
}

static int by_item(const void *left, const void *right)
{
    return strcasecmp(((const struct sale *)left)->item, ((const struct sale *)right)->item);
}

static int by_time(const void *left, const void *right)
{
    const struct sale *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static void keep(void *sale)
{
    (void)sale;
}

static double count_matching_items(struct sale *sales, const char *pattern)
{
    regex_t expression;
    if (regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        abort();
    void *seen = NULL;
    unsigned matches = 0;
    for (struct sale *sale = sales; sale < sales + SALES; sale++) {
        struct sale **first = tsearch(sale, &seen, by_item);
        matches += first && *first == sale && regexec(&expression, sale->item, 0, NULL, 0) == 0;
    }
    tdestroy(seen, keep);
    regfree(&expression);
    return matches;
}

/* What a greedy LZ77 coder would need. */
static double compressed_size(const char *text, size_t size)
{
    size_t latest[WINDOW_HASHES] = {0};
    size_t bytes = 0;
    for (size_t at = 1; at + sizeof(uint32_t) < size;) {
        uint32_t word;
        memcpy(&word, text + at, sizeof word);
        size_t *slot = &latest[word * 2654435761U >> 20];
        size_t length = 0;
        while (at + length < size && text[*slot + length] == text[at + length])
            length++;
        *slot = at;
        bytes += length < sizeof word ? 1 : 3;
        at += length < sizeof word ? 1 : length;
    }
    return (double)bytes;
}

struct clerk {
    pthread_t thread;
    pthread_barrier_t *barrier; /* NULL if it works alone. */
    size_t rounds;
    uint64_t seed;
    double checksum;
};

static void *keep_books(void *self)
{
    static const char *const formulas[] = {"p*c-[p+3]*0.2", "c?[p*c%97]+p%7", "[[p]*c-40]*p?c+1"};
    static const char *const patterns[] = {"^(ka|mi)+.*[no]$", "(or|ra).{2,5}su", "t(in|o)*p"};
    struct clerk *clerk = self;
    char log[SALES * LINE];
    struct sale sales[SALES];
    for (size_t round = clerk->rounds; round; round--) {
        if (clerk->barrier)
            pthread_barrier_wait(clerk->barrier);
        const size_t size = write_log(log, &clerk->seed);
        read_log(log, sales);
        clerk->checksum += sum_by_item(sales);
        for (size_t i = 0; i < COUNT(formulas); i++)
            clerk->checksum += query(sales, formulas[i]);
        clerk->checksum += count_matching_items(sales, patterns[round % COUNT(patterns)]);
        qsort(sales, SALES, sizeof *sales, round % 2 ? by_item : by_time);
        clerk->checksum += compressed_size(log, size);
    }
    return NULL;
}

static void run_crew(struct clerk *foreman, unsigned size)
{
    struct clerk crew[CREW];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, size);
    for (struct clerk *clerk = crew; clerk < crew + size; clerk++) {
        *clerk =
            (struct clerk){.barrier = &barrier, .rounds = foreman->rounds, .seed = foreman->seed++};
        if (pthread_create(&clerk->thread, NULL, keep_books, clerk) != 0)
            abort();
    }
    for (const struct clerk *clerk = crew; clerk < crew + size; clerk++) {
        pthread_join(clerk->thread, NULL);
        foreman->checksum += clerk->checksum;
    }
    pthread_barrier_destroy(&barrier);
}

int main(int argc, char **argv)
{
    struct clerk foreman = {.rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 1, .seed = 1};
    const size_t threads = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    if (!threads)
        keep_books(&foreman);
    for (size_t done = 0; done < threads; done += CREW)
        run_crew(&foreman, (unsigned)(threads - done < CREW ? threads - done : CREW));
    printf("%.0f\n", foreman.checksum);
    return 0;
}
