/* Ends in the way that its argument names. Tests find lines by their comments. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define INLINED static inline __attribute__((always_inline))

struct user {
    int id;
    volatile int age;
};

static struct user alice = {1, 30};
static volatile int sink;
static int ready[2];
static void (*volatile hook)(void);

KEPT static struct user *find_user(int id)
{
    if (id != alice.id)
        return NULL; /* not found */
    return &alice;
}

INLINED int age_of(const struct user *user)
{
    return user->age; /* the fault */
}

INLINED int birth_year(const struct user *user)
{
    return 2000 - age_of(user); /* inlined call of age_of */
}

KEPT static void greet(int id)
{
    sink = birth_year(find_user(id)); /* inlined call of birth_year */
}

/* Overwrites its own return address, as an overrun of a buffer would. */
KEPT static void parse(size_t address)
{
    sink = find_user(1)->id;
    ((volatile size_t *)__builtin_frame_address(0))[1] = address;
} /* the return */

KEPT static void handle(const char *how)
{
    if (strcmp(how, "null") == 0 || strcmp(how, "moved") == 0)
        greet(2); /* call of greet */
    else if (strcmp(how, "smash") == 0)
        parse(0x41414141); /* call of parse */
    else if (strcmp(how, "hook") == 0)
        hook(); /* call of nothing */
    else if (strcmp(how, "abort") == 0)
        abort();
    sink++;
}

KEPT static void serve(const char *how)
{
    for (int i = 0; i < 50000; i++)
        greet(1);
    handle(how); /* call of handle */
    sink++;
}

/* Takes the first virtual CPU while the main thread waits, and holds it as that one wakes. */
KEPT static void *usurp(void *unused)
{
    sink = (int)write(ready[1], "", 1);
    for (int i = 0; i < 1000000; i++)
        sink++;
    return unused;
}

/* One that keeps waking is caught on its way out of the kernel as the process dies. */
KEPT static void *doze(void *how)
{
    pthread_t usurper;
    if (strcmp(how, "moved") == 0)
        sink = usleep(20000) || pthread_create(&usurper, NULL, usurp, NULL);
    else
        sink = (int)write(ready[1], "", 1);
    for (;;)
        sink = strcmp(how, "abort") == 0 ? usleep(20) : pause();
    return how;
}

int main(int argc, char **argv)
{
    pthread_t dozer;
    char byte;
    if (argc != 2 || pipe(ready) || pthread_create(&dozer, NULL, doze, argv[1]) ||
        read(ready[0], &byte, 1) != 1)
        return 1;
    serve(argv[1]); /* call of serve */
    return 0;
}
