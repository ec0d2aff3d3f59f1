/* The code of one part of a kernel, from the best of the files that it has. */
#pragma once

#include "machine/kernel.h"

/*
 * As aux_locate(). `module` receives a module's own file, if that had to be looked for, and is
 * released in the same way.
 */
AUX_MUST_USE bool aux_locate_in_kernel(const struct aux_wanted_file *wanted,
                                       struct aux_binary_file *file,
                                       struct aux_binary_file *module);
