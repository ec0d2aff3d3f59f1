#include "mark.h"

#include <sys/wait.h>
#include <unistd.h>

static FRAME void spawn(void)
{
    if (fork()) {
        wait(NULL);
    } else {
        mark("child");
        _exit(0);
    }
    if (!vfork()) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        _exit(0);
    wait(NULL);
    mark("parent");
    STAY();
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        mark("exec");
        return 0;
    }
    spawn();
    return execl(argv[0], argv[0], "again", NULL);
}
