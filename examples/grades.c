/* Grades a thousand pupils, whose scores run from 0 to the argument. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static char grade(long score)
{
    if (score > 100)
        return '?';
    if (score >= 90)
        return 'A';
    if (score >= 50)
        return 'B';
    return 'F';
}

static int usage(void)
{
    fputs("usage: grades HIGHEST_SCORE\n", stderr);
    return 2;
}

int main(int argc, char **argv)
{
    const long highest = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (highest < 1)
        return usage();
    int passed = 0;
    for (long pupil = 0; pupil < 1000; pupil++)
        passed += grade(pupil % (highest + 1)) != 'F';
    printf("%d passed\n", passed);
    return 0;
}
