#include "base/draft.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct aux_error *aux_draft_open(struct aux_draft *draft, const char *path)
{
    struct stat status;
    if (!lstat(path, &status) && !S_ISREG(status.st_mode))
        return aux_error_create(AUX_ERROR_USAGE, "cannot replace %s, which is not a regular file",
                                path);
    draft->path = path;
    if (snprintf(draft->temporary_path, PATH_MAX, "%s.XXXXXX", path) >= PATH_MAX)
        return aux_error_system(ENAMETOOLONG, "cannot create %s", path);
    draft->fd = mkostemp(draft->temporary_path, O_CLOEXEC);
    return draft->fd < 0 ? aux_error_system(errno, "cannot create %s", path) : NULL;
}

static struct aux_error *write_all(void *self, const char *data, size_t size)
{
    const struct aux_draft *draft = self;
    return aux_write_all(draft->fd, data, size)
               ? NULL
               : aux_error_system(errno, "cannot write %s", draft->path);
}

struct aux_writer aux_draft_writer(struct aux_draft *draft)
{
    return (struct aux_writer){write_all, draft};
}

struct aux_error *aux_draft_close(struct aux_draft *draft, struct aux_error *error)
{
    const bool closed = !close(draft->fd);
    if (!error && (!closed || rename(draft->temporary_path, draft->path)))
        error = aux_error_system(errno, "cannot write %s", draft->path);
    if (error)
        unlink(draft->temporary_path);
    return error;
}
