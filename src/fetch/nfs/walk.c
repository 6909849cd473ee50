/* From a path to a file. Symbolic links are the client's to follow. */
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/task.h>
#include "session.h"

#define MOST_LINKS 40 /* as in Linux */
#define MOST_NAME_BYTES 255

struct walk {
	struct nfs_session *session;
	struct nfs_file *file; /* where we stand */
	char *path;
	struct span rest; /* of `path` */
	unsigned int links;
	char name[MOST_NAME_BYTES + 1];
};

static int describe(struct nfs_session *session)
{
	nfs_add(session, OP_GETFH);
	nfs_add(session, OP_GETATTR);
	xdr_put(&session->arguments, 1, NFS_ATTRIBUTES);
	return nfs_call(session);
}

/*
 * An export with fsid=0 hides its own path from NFS 4. But the URLs of iPXE, which speaks NFS 3,
 * begin with that path, and so do absolute links. MOUNT knows it, and Linux's handles are the same
 * in both versions. Guessing how much of the path to drop could find another file.
 */
static int look_up_by_mount(struct walk *walk, struct span path, int rc)
{
	struct nfs_file found;
	struct error cause;

	error_save(&cause, rc);
	if (!nfs_mount(walk->session->server, path, &found))
		return task_is_cancelled() ? -ECANCELED : error_restore(&cause);
	nfs_begin(walk->session, &found);
	rc = describe(walk->session);
	walk->rest.len = 0;
	return rc && walk->session->reply.status ? error_restore(&cause) : rc;
}

static int follow_link(struct walk *walk)
{
	struct nfs_session *session = walk->session;
	const struct span *link = &session->reply.link;

	if (++walk->links > MOST_LINKS)
		return error_set(-ELOOP, "The symbolic link \"%s\" is in a loop.", walk->name);
	nfs_begin(session, &session->reply.file);
	nfs_add(session, OP_READLINK);

	int rc = nfs_call(session);

	if (rc)
		return rc;

	char *path = mem_format("%.*s/%.*s", (int)link->len, link->data, (int)walk->rest.len,
				walk->rest.data);

	if (!path)
		return -ENOMEM;
	mem_free(walk->path);
	walk->path = path;
	walk->rest = span_of_string(path);
	if (path[0] == '/')
		walk->file->handle_len = 0;
	return 0;
}

static int step(struct walk *walk)
{
	struct nfs_session *session = walk->session;
	struct span path = walk->rest, name = span_take_field(&walk->rest, '/');

	if (!name.len || span_equals(name, "."))
		return 0;
	if (walk->file->type != NF4DIR)
		return error_set(-ENOENT, "\"%s\" is not a directory.", walk->name);
	if (name.len > MOST_NAME_BYTES)
		return error_set(-E2BIG, "A name in the path has over %d bytes.", MOST_NAME_BYTES);
	format(walk->name, sizeof(walk->name), "%.*s", (int)name.len, name.data);
	nfs_begin(session, walk->file);
	if (span_equals(name, "..")) {
		nfs_add(session, OP_LOOKUPP);
	} else {
		nfs_add(session, OP_LOOKUP);
		xdr_put_opaque(&session->arguments, name);
	}

	int rc = describe(session);

	if (rc == -ENOENT && !walk->file->handle_len)
		rc = look_up_by_mount(walk, path, rc);
	if (rc)
		return rc;
	if (session->reply.file.type == NF4LNK)
		return follow_link(walk);
	*walk->file = session->reply.file;
	return 0;
}

int nfs_walk(struct nfs_session *session, const char *path, struct nfs_file *file)
{
	struct walk walk = { .session = session, .file = file, .rest = span_of_string(path) };
	int rc = 0;

	*file = (struct nfs_file){ .type = NF4DIR };
	session->name = walk.name;
	while (!rc && walk.rest.len)
		rc = step(&walk);
	session->name = path;
	mem_free(walk.path);
	if (rc || file->type == NF4REG)
		return rc;
	return error_set(-EINVAL, "That is %s, not a file.",
			 file->type == NF4DIR ? "a directory" : "a device or the like");
}
