/* libauxtrace: decodes hardware traces. docs/api.md has the rules for threads and ownership. */
#ifndef AUXTRACE_AUXTRACE_H
#define AUXTRACE_AUXTRACE_H

#include <auxtrace/bare.h>
#include <auxtrace/base.h>
#include <auxtrace/decoder.h>
#include <auxtrace/results.h>
#include <auxtrace/trace.h>

#endif
