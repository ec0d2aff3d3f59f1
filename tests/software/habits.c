/* Does one of the things that programs do. Usage: habits NAME [ARGUMENT]... */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CROWD = 40
};

static atomic_int arrived;
static volatile sig_atomic_t ticks;

#define FUNCTION(name, code)                                                                       \
    void name(long count);                                                                         \
    __asm__(".text\n.balign 4\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" code    \
            "\n.size " #name ", . - " #name)

/*
 * A countdown runs exactly 2 * count + 1 instructions. A mixture runs exactly 7 * count + 1, among
 * them a call and a return.
 */
#ifdef __aarch64__
#define COUNTDOWN(name) FUNCTION(name, "sub x0, x0, 1; cbnz x0, " #name "; ret")
FUNCTION(mixture, "mov x1, x30; bl 2f; ldr x3, [sp]; mov x30, x1\n"
                  "subs x0, x0, 1; b.ne mixture\n"
                  "2: ret");
#define PAUSE "yield"
#else
#define COUNTDOWN(name) FUNCTION(name, "dec %rdi; jnz " #name "; ret")
FUNCTION(mixture, "lea 1f(%rip), %rax; call *%rax; mov (%rsp), %rcx; jmp 2f\n"
                  "2: dec %rdi; jnz mixture\n"
                  "1: ret");
#define PAUSE "pause"
#endif
COUNTDOWN(before);
COUNTDOWN(after);

void request(long size);
__attribute__((noinline)) void request(long size)
{
    before(size);
    __asm__ volatile("");
}

static pthread_t start(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, routine, argument) != 0)
        abort();
    return thread;
}

/* Nobody leaves until all have come, and none makes a system call meanwhile. */
static void *spin_for_the_rest(void *unused)
{
    arrived++;
    while (arrived < CROWD)
        __asm__ volatile(PAUSE);
    return unused;
}

static int crowd(char **arguments)
{
    (void)arguments;
    pthread_t threads[CROWD];
    for (int i = 0; i < CROWD; i++)
        threads[i] = start(spin_for_the_rest, NULL);
    for (int i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

static void *work_for_ever(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (arrived++; arrived;)
        mixture(100);
    return unused;
}

/* Ends the process under two running threads: by exit, a signal, a fault or exec. */
static int ends(char **arguments)
{
    start(work_for_ever, NULL);
    start(work_for_ever, NULL);
    while (arrived < 2)
        usleep(100);
    printf("%d\n", gettid());
    fflush(stdout);
    if (strcmp(arguments[0], "abort") == 0)
        abort();
    if (strcmp(arguments[0], "fault") == 0)
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
    if (strcmp(arguments[0], "kill") == 0)
        kill(getpid(), SIGKILL);
    if (strcmp(arguments[0], "exec") == 0)
        execl("/proc/self/exe", "again", "requests", NULL);
    _exit(0);
}

static void *become_echo(void *unused)
{
    execl("/bin/echo", "echo", "replaced", NULL);
    return unused;
}

static int delegates(char **arguments)
{
    (void)arguments;
    return pthread_join(start(become_echo, NULL), NULL);
}

static void on_tick(int signal)
{
    (void)signal;
    ticks++;
}

static int interrupted(char **arguments)
{
    (void)arguments;
    signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    long rounds = 0;
    for (; ticks < 200; rounds++)
        mixture(100);
    printf("%ld\n", rounds * 701);
    return 0;
}

static int status_of(pid_t child)
{
    int status = 0;
    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

static int children(char **arguments)
{
    (void)arguments;
    char *const words[] = {"sh", "-c", "exit 5", NULL};
    pid_t child = fork();
    if (!child)
        _exit(3);
    printf("%d", status_of(child));
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is tested. */
    child = vfork();
    if (!child)
        _exit(execv("/bin/sh", words));
    printf(" %d", status_of(child));
    posix_spawnp(&child, "sh", NULL, NULL, words, environ);
    printf(" %d\n", status_of(child));
    return 0;
}

/* Prints the errno of each exec that fails. */
static int execs(char **arguments)
{
    setbuf(stdout, NULL);
    execve("/bin/true", arguments, mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    puts(strerrorname_np(errno));
    for (; *arguments; arguments++) {
        execv(*arguments, (char *[]){"zero", "one", NULL});
        puts(strerrorname_np(errno));
    }
    return 0;
}

/* Takes pairs of a library and its function. */
static int libraries(char **arguments)
{
    for (; *arguments; arguments += 2) {
        void *library = dlopen(arguments[0], RTLD_NOW);
        int (*function)(int) = dlsym(library, arguments[1]);
        printf("%p %d\n", (void *)function, function(100));
        dlclose(library);
    }
    return 0;
}

/* Of its own making it runs 1001 + 2001 + 3001 instructions, then 3 and 2. Its child runs 3001. */
static int generates(char **arguments)
{
    (void)arguments;
    unsigned char *code = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t nops = 1000; nops <= 3000; nops += 1000) {
        mprotect(code, 4096, PROT_READ | PROT_WRITE);
        memset(code, 0x90, nops);
        code[nops] = 0xc3;
        mprotect(code, 4096, PROT_READ | PROT_EXEC);
        ((void (*)(void))code)();
    }
    const pid_t child = fork();
    if (!child) {
        ((void (*)(void))code)();
        _exit(0);
    }
    /* A NOP, and a MOV that turns the NOP after it into a RET. */
    mprotect(code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(code, (unsigned char[]){0x90, 0xc6, 0x05, 0, 0, 0, 0, 0xc3}, 8);
    ((void (*)(void))code)();

    code = (unsigned char *)after;
    mprotect(code - (size_t)code % 4096, 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(code, (unsigned char[]){0x90, 0xc3}, 2);
    after(1000);
    return status_of(child);
}

/* The third and the eighth are slow. */
static int requests(char **arguments)
{
    (void)arguments;
    for (int i = 1; i <= 10; i++)
        request(i == 3 || i == 8 ? 5000 + i : i);
    return 0;
}

static int warms(char **arguments)
{
    (void)arguments;
    request(1);
    usleep(500000);
    request(1);
    return 0;
}

static void *count_and_wake(void *word)
{
    before(100000);
    while (syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1) == 0)
        usleep(1000);
    return NULL;
}

/* It waits on a futex of its own, since a join makes no system call if the thread is over. */
static int waits(char **arguments)
{
    (void)arguments;
    usleep(50000);
    int word = 0;
    const pthread_t thread = start(count_and_wake, &word);
    const long failed = syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
    after(1);
    return failed || pthread_join(thread, NULL);
}

static void *work_briefly(void *unused)
{
    mixture(300);
    return unused;
}

static int shares(char **arguments)
{
    (void)arguments;
    const pthread_t first = start(work_briefly, NULL);
    const pthread_t second = start(work_briefly, NULL);
    return pthread_join(first, NULL) || pthread_join(second, NULL);
}

/* Works, says so, waits for a line, and then does the same again. */
static int works(char **arguments)
{
    for (int i = 0; i < 2; i++) {
        mixture(strtol(arguments[0], NULL, 10));
        puts("done");
        fflush(stdout);
        if (getchar() == EOF)
            break;
    }
    return 0;
}

/* Asks the recorder for a snapshot, and then runs until its end overwrites any ring. */
static int asks(char **arguments)
{
    (void)arguments;
    before(100);
    kill(getppid(), SIGUSR2);
    getchar();
    mixture(100000);
    return 0;
}

static int inherits(char **arguments)
{
    for (char **word = arguments - 2; *word; word++)
        puts(*word);
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    for (int number = 1; number <= SIGSYS; number++)
        if (number != SIGKILL && signal(number, SIG_DFL) == SIG_IGN)
            printf("ignored %d\n", number);
    for (int descriptor = 0; descriptor < 100; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("descriptor %d\n", descriptor);
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    closefrom(3);
    return 42;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(char **arguments);
    } habits[] = {{"crowd", crowd},         {"ends", ends},         {"interrupted", interrupted},
                  {"children", children},   {"execs", execs},       {"libraries", libraries},
                  {"generates", generates}, {"requests", requests}, {"waits", waits},
                  {"works", works},         {"asks", asks},         {"delegates", delegates},
                  {"warms", warms},         {"inherits", inherits}, {"shares", shares}};
    for (size_t i = 0; argc > 1 && i < sizeof habits / sizeof *habits; i++)
        if (strcmp(argv[1], habits[i].name) == 0)
            return habits[i].run(argv + 2);
    return 2;
}
