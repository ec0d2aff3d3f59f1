#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

/* A leading 0 would make strtoull() read octal, which nobody means. */
bool aux_parse_number(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    return isdigit((unsigned char)*text) && !*end && !errno;
}
