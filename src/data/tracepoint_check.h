/* libtraceevent trusts the text of a format, and can crash on one that is damaged. */
#pragma once

#include <stdbool.h>

/* Whether the text has the shape of the `format` file of an event, as the kernel writes it. */
bool aux_is_event_format(const char *text);
/* The same for `header_page`. */
bool aux_is_field_list(const char *text);
