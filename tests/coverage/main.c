#include "shapes.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc > 1) {
        puts(argv[1]);
        return 1;
    }
    printf("%d\n", work(100));
    return 0;
}
